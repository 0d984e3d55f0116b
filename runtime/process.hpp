#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "runtime/host_stack.hpp"
#include "runtime/image.hpp"
#include "runtime/machine.hpp"

namespace podlift {

// A machine with memory of its own, for a program that uses a port: the image, a stack, and room to allocate.
class Process : public Machine {
public:
    // A port that was lifted with --external-image loads the player's file from `binary`, a path in UTF-8. If that is
    // empty it looks in the current folder, for the name that the file had then. Other ports ignore it.
    // Throws ImageError, or std::bad_alloc if the host will not reserve 4 GiB of address space.
    Process(const Program& program, const Image& image, const std::string& binary = {});
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    // Zeroed guest memory that lasts as long as the process. It starts a page, and unmapped space surrounds it.
    Address allocate(u32 size, u32 alignment = page_size);

    // Pushes the arguments, the first last, and runs the routine on `cpu`. A return puts esp back; a fault does not.
    // While the bytes that the C++ has baked in differ from the image's, the outcome is `code_write`.
    Outcome call(Routine routine, std::initializer_list<u32> arguments = {});

private:
    // With only the address space. Once this has run, the destructor releases that whatever is thrown.
    explicit Process(const Program& program);

    std::optional<Address> changed_code() const;

    HostStack stack_segments_;
    const u8* base_;             // of guest memory
    std::vector<u8> baked_code_; // the bytes of the program's ranges of code, one after another
    Address free_ = 0x20000000;
};

} // namespace podlift
