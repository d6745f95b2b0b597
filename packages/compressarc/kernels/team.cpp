#include "team.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>

#ifdef __SSE__
#include <xmmintrin.h>

FlushSubnormals::FlushSubnormals() : saved(_mm_getcsr()) { _mm_setcsr(saved | 0x8040); }
FlushSubnormals::~FlushSubnormals() { _mm_setcsr(saved); }
#else
FlushSubnormals::FlushSubnormals() {}
FlushSubnormals::~FlushSubnormals() {}
#endif

// The calling thread takes jobs too, and waits only for those that another has begun. So helpers that get no
// core, on a busy machine, hold nothing up.
struct Team::Queue {
    // Longer than the gap between two steps. A thread that is woken may start on its waker's core.
    static constexpr std::chrono::milliseconds PATIENCE{30};

    void (*call)(void*, int, int) = nullptr;
    void* f = nullptr;
    int count = 0;
    std::atomic<int> waiting{0}, unfinished{0}, asleep{0};
    std::atomic<bool> out_of_memory{false}, ended{false};
    std::mutex mutex;
    std::condition_variable woken;

    void take_jobs(int thread) {
        for (int left = waiting; left > 0; left = waiting) {
            if (!waiting.compare_exchange_weak(left, left - 1)) continue;
            try {
                call(f, count - left, thread);
            } catch (const std::bad_alloc&) {
                out_of_memory = true;
            }
            --unfinished;
        }
    }

    void help(int thread) {
        const FlushSubnormals flush;
        while (!ended) {
            take_jobs(thread);
            const auto bedtime = std::chrono::steady_clock::now() + PATIENCE;
            while (!waiting && !ended && std::chrono::steady_clock::now() < bedtime)
                std::this_thread::yield();
            if (waiting) continue;
            std::unique_lock lock(mutex);
            ++asleep;
            woken.wait(lock, [&] { return waiting || ended; });
            --asleep;
        }
    }

    void wake() {
        if (!asleep) return;
        const std::lock_guard lock(mutex);
        woken.notify_all();
    }
};

Team::Team(int size) : size(size), queue(std::make_shared<Queue>()) {
    try {
        for (int thread = 1; thread < size; ++thread) std::thread(&Queue::help, queue, thread).detach();
    } catch (const std::system_error&) {  // fewer helpers do the same jobs
    }
}

Team::~Team() {
    queue->ended = true;
    queue->wake();
}

void Team::run(int count, void (*call)(void*, int, int), void* f) {
    queue->call = call, queue->f = f, queue->count = count;
    queue->unfinished = count;
    queue->waiting = count;
    queue->wake();
    queue->take_jobs(0);
    while (queue->unfinished) std::this_thread::yield();
    if (queue->out_of_memory.exchange(false)) throw std::bad_alloc();
}
