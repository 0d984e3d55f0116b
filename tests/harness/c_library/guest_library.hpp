#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/engines/engine.hpp"

namespace podlift::testing {

// Calls the bodies on Unicorn, through the imports of an ELF library that has them all. Memory lasts between calls.
// Each call checks that the body keeps the registers, the arguments and the control word that C says it must.
class GuestLibrary {
public:
    // The last byte of each page is followed by unmapped memory, so reading too far is a fault.
    static constexpr Address first_page = 0x30000000, second_page = 0x30100000;

    explicit GuestLibrary(u32 heap_size = lifter::default_heap_size);

    // Gives eax. It throws unless the call returns.
    u32 call(const std::string& import, const std::vector<u32>& arguments, u32 pops = 0);
    Reason ending_of(const std::string& import, const std::vector<u32>& arguments);

    // Puts the bytes at the end of a page, and gives their address.
    Address put(Address page, std::string_view bytes);
    Address put_text(Address page, const std::string& text) { return put(page, {text.c_str(), text.size() + 1}); }
    void write(Address address, std::string_view bytes);
    std::string read(Address address, std::size_t size);
    u32 dword_at(Address address);
    // Gives errno, and clears it.
    int take_errno();

    const lifter::Heap& heap() const { return image_.heap; }
    std::size_t touched_pages() { return engine_->memory().touched_pages().size(); }

    x87::State fpu; // at the start of the next call
    Cpu last;       // after the last call

private:
    Outcome run(const std::string& import, const std::vector<u32>& arguments);

    lifter::Image image_;
    harness::Environment environment_;
    std::unique_ptr<harness::Engine> engine_;
    harness::Case case_;
};

} // namespace podlift::testing
