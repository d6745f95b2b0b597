# How dvc.yaml runs `python -m pipelines`, so that no environment has to be activated. It takes the first
# Python that has the study's libraries: the one that runs DVC, the workspace's .venv, or the one on the PATH.

program() { tr '\0' '\n' 2>/dev/null <"/proc/$1/cmdline" | head -n 1; }
grandparent=$(sed -n 's/^PPid:\s*//p' "/proc/$PPID/status" 2>/dev/null) # some shells stay in between
ready='from importlib.util import find_spec; assert all(map(find_spec, ["lightning", "arckit", "ruamel"]))'

for python in "$(program "$PPID")" "$(program "$grandparent")" "${DVC_ROOT:-.}/.venv/bin/python" python python3; do
  case ${python##*/} in
  python*) "$python" -c "$ready" 2>/dev/null && exec "$python" -m pipelines "$@" ;;
  esac
done
echo 'No Python here has arclab[study]: run `make setup`, or activate the environment that has it.' >&2
exit 2
