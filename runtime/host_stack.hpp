#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace podlift {

// The host's stack for lifted code. Guest calls nest on it, so it grows by segments, whatever thread calls the port.
// A segment takes memory only where it has been used.
class HostStack {
public:
    HostStack() = default;
    ~HostStack();
    HostStack(const HostStack&) = delete;
    HostStack& operator=(const HostStack&) = delete;

    // Runs `code` with many megabytes of stack to spare: in place if that is so here, and else on a further segment.
    // Returns false, and runs nothing, if the host has no memory for one.
    template <class Code>
    [[nodiscard]] bool run(Code code) {
        if (has_room()) {
            code();
            return true;
        }
        return run_on_next_segment([](void* erased) { (*static_cast<Code*>(erased))(); }, &code);
    }

    // Whether the caller is on the latest segment, and above its margin.
    bool has_room() const { return position() - room_.begin < room_.size; }

    // For a host that leaves runs by longjmp. Unless the caller is on this stack, all its segments become free.
    void forget_abandoned_runs();

private:
    struct Room {
        std::uintptr_t begin = 0;
        std::size_t size = 0;
    };

    // The address of a local would not do, since AddressSanitizer moves locals to the heap.
    [[gnu::always_inline]] static std::uintptr_t position() {
        return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    }

    bool holds_caller() const;
    bool add_segment();
    bool run_on_next_segment(void (*function)(void*), void* argument);

    std::vector<char*> segments_;
    std::size_t segments_in_use_ = 0;
    Room room_;
};

} // namespace podlift
