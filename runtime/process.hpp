#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "runtime/host_stack.hpp"
#include "runtime/machine.hpp"

namespace podlift {

// The binary as it lay in memory when it was lifted.
struct Image {
    struct Area {
        Address address;
        u32 size;
        bool writable;
        bool readable = true; // otherwise the guest may only execute it
    };
    struct Chunk {
        Address address;
        u32 size;
        const char* bytes;
    };

    const Area* areas;
    std::size_t area_count;
    const Chunk* chunks; // what is not zero
    std::size_t chunk_count;
    u16 control_word;
};

// A machine with memory of its own, for a program that uses a port: the image, a stack, and room to allocate.
class Process : public Machine {
public:
    // Throws std::bad_alloc if the host will not reserve 4 GiB of address space.
    Process(const Program& program, const Image& image);
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    // Zeroed guest memory that lasts as long as the process. It starts a page, and unmapped space surrounds it.
    Address allocate(u32 size, u32 alignment = page_size);

    // Pushes the arguments, the first last, and runs the routine on `cpu`. A return puts esp back; a fault does not.
    // While the bytes that the C++ has baked in differ from the image's, the outcome is `code_write`.
    Outcome call(Routine routine, std::initializer_list<u32> arguments = {});

private:
    std::optional<Address> changed_code() const;

    HostStack stack_segments_;
    const u8* base_;             // of guest memory
    std::vector<u8> baked_code_; // the bytes of the program's ranges of code, one after another
    Address free_ = 0x20000000;
};

} // namespace podlift
