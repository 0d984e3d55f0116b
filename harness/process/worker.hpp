#pragma once

#include <sys/mman.h>

#include <functional>
#include <new>
#include <optional>
#include <string>
#include <vector>

namespace podlift::harness {

// A value that workers and their parent all see. Make it before the workers.
template <class Value>
class Shared {
public:
    Shared() {
        void* memory =
            mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED) throw std::bad_alloc();
        value_ = new (memory) Value{};
    }
    ~Shared() { munmap(value_, sizeof(Value)); }
    Shared(const Shared&) = delete;
    Shared& operator=(const Shared&) = delete;

    Value& operator*() const { return *value_; }
    Value* operator->() const { return value_; }

private:
    Value* value_;
};

struct WorkerExit {
    enum class Kind {
        answered, // `text` is what the job returned
        failed,   // `text` is the message of the exception that it threw
        died,     // `text` says how: a signal, or an exit status
    };
    Kind kind = Kind::died;
    std::string text;

    std::string problem() const { return kind == Kind::died ? "the worker process died: " + text : text; }
};

// Runs `job` in `count` forked processes, each with its number and a 1 GiB stack, and waits for all of them.
// Within a task, all but the first start only when a core is free, and so may never. Each must take work as it comes.
// Meanwhile `tick` is called about ten times a second. Workers die with their parent.
std::vector<WorkerExit> run_workers(unsigned count, const std::function<std::string(unsigned)>& job,
                                    const std::function<void()>& tick = {});

// Closes the worker's files and forbids all but the few system calls that making and running cases needs.
// Libraries must have been loaded before. A second call does nothing. Throws Error if the host cannot do it.
void confine_worker();

} // namespace podlift::harness
