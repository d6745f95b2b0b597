for (const section of document.querySelectorAll(".training")) {
  const slider = section.querySelector("input");
  const stops = JSON.parse(slider.dataset.stops);

  function show() {
    const step = stops[slider.value];
    const label = `${step.toLocaleString("en")} of ${stops.at(-1).toLocaleString("en")}`;
    section.querySelector("output").textContent = label;
    slider.setAttribute("aria-valuetext", `step ${label}`);
    section.style.setProperty("--along", step / stops.at(-1));
    for (const track of section.querySelectorAll(".track")) {
      const frames = [...track.children];
      const current = frames.findLast((frame) => frame.dataset.from <= step);
      for (const frame of frames) frame.hidden = frame !== current;
    }
    for (const reading of section.querySelectorAll("[data-readings]")) {
      reading.textContent = JSON.parse(reading.dataset.readings)[slider.value];
    }
  }

  for (const button of section.querySelectorAll("[data-stop]")) {
    button.addEventListener("click", () => show((slider.value = button.dataset.stop)));
  }
  slider.addEventListener("input", show);
  window.addEventListener("pageshow", show);
}
