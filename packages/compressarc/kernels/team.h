// Threads that share out a kernel's jobs. No result depends on which of them does a job.
#pragma once

#include <memory>

class Team {
  public:
    // With the calling thread, which is number 0.
    explicit Team(int size);
    Team(const Team&) = delete;
    ~Team();

    const int size;

    // f(job, thread) for each job below `count`, the lowest first. It returns when all are done.
    template <class F>
    void run(int count, F f) {
        run(count, [](void* f, int job, int thread) { (*static_cast<F*>(f))(job, thread); }, &f);
    }

  private:
    struct Queue;
    const std::shared_ptr<Queue> queue;

    void run(int count, void (*call)(void*, int, int), void* f);
};

// Subnormal numbers are far below any sum that they enter, and cost some processors a hundred cycles each.
class FlushSubnormals {
  public:
    FlushSubnormals();
    ~FlushSubnormals();

  private:
    [[maybe_unused]] unsigned saved = 0;
};
