#include "tests/harness/c_library/guest_library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "harness/cases/layout.hpp"
#include "harness/engines/state_text.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "lifter/image/c_library.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

constexpr Address stack_page = 0x30200000, entry_esp = stack_page + 0x800;

// ELF takes an @ for the start of a version, so Microsoft's C++ names are left out.
lifter::Image image_with_all_imports(u32 heap_size) {
    static const Workspace here;
    if (!exists(here / "all.so")) {
        std::string source = "section .data\n";
        for (const lifter::LibraryName& each : lifter::c_library_names()) {
            if (lifter::find_in_c_library(each.name) != nullptr && each.name.find('@') == std::string::npos)
                source += fmt::format("extern ${0}\ndd ${0}\n", each.name);
        }
        here.write("all.asm", source);
        const Ran ran = here.run({"sh", "-c", "nasm -f elf32 all.asm && ld -m elf_i386 -shared all.o -o all.so"});
        if (ran.status != 0) throw std::runtime_error(ran.output);
    }
    return lifter::load_image(here / "all.so", {.heap_size = heap_size});
}

} // namespace

GuestLibrary::GuestLibrary(u32 heap_size)
    : image_(image_with_all_imports(heap_size)),
      environment_{.image = image_, .heap = image_.heap},
      engine_(harness::make_unicorn_engine(environment_)) {
    for (const Address page : {first_page, second_page, stack_page}) case_.memory.regions.push_back({page, page_size});
    case_.next_calls.resize(1);
    engine_->load(case_);
}

Outcome GuestLibrary::run(const std::string& import, const std::vector<u32>& arguments) {
    const auto found = std::ranges::find(image_.imports, import, &lifter::Import::name);
    if (found == image_.imports.end()) throw std::runtime_error("there is no body for " + import);
    case_.cpu.eip = found->address;
    harness::NextCall& next = case_.next_calls.front();
    next.cpu = {.eax = 0xa1a2a3a4,
                .ecx = 0xc1c2c3c4,
                .edx = 0xd1d2d3d4,
                .ebx = 0xb1b2b3b4,
                .esp = entry_esp,
                .ebp = 0xe1e2e3e4,
                .esi = 0x51525354,
                .edi = 0xf1f2f3f4,
                .fpu = fpu};
    next.patches = {harness::dword_patch(entry_esp, harness::return_address)};
    for (const u32 argument : arguments)
        next.patches.push_back(harness::dword_patch(next.patches.back().address + 4, argument));
    engine_->load(case_, 1);
    const harness::Result result = engine_->execute(1'000'000, nullptr);
    last = result.cpu;
    return result.outcome;
}

u32 GuestLibrary::call(const std::string& import, const std::vector<u32>& arguments, u32 pops) {
    const Outcome outcome = run(import, arguments);
    if (!outcome.returned()) throw std::runtime_error(import + ": " + harness::outcome_text(outcome, last.eip));
    const Cpu& start = case_.next_calls.front().cpu;
    bool is_kept = last.ebx == start.ebx && last.ebp == start.ebp && last.esi == start.esi && last.edi == start.edi &&
                   last.esp == entry_esp + 4 + pops && !last.flags.df && last.fpu.control == fpu.control;
    for (u32 i = 0; i < arguments.size(); ++i) is_kept &= dword_at(entry_esp + 4 + 4 * i) == arguments[i];
    if (!is_kept) throw std::runtime_error(import + " breaks the calling convention");
    return last.eax;
}

Reason GuestLibrary::ending_of(const std::string& import, const std::vector<u32>& arguments) {
    return run(import, arguments).reason;
}

Address GuestLibrary::put(Address page, std::string_view bytes) {
    const Address address = page + page_size - bytes.size();
    write(address, bytes);
    return address;
}

void GuestLibrary::write(Address address, std::string_view bytes) {
    engine_->memory().apply({address, Bytes(bytes.begin(), bytes.end())});
}

std::string GuestLibrary::read(Address address, std::size_t size) {
    Bytes bytes(size);
    if (!engine_->memory().read(address, bytes)) throw std::runtime_error(fmt::format("{:#x} is unmapped", address));
    return {bytes.begin(), bytes.end()};
}

u32 GuestLibrary::dword_at(Address address) { return harness::dword_or_zero(engine_->memory(), address); }

int GuestLibrary::take_errno() {
    const Cpu kept = last;
    const Address place = call("__errno_location", {});
    const u32 value = dword_at(place);
    write(place, std::string(4, '\0'));
    last = kept;
    return static_cast<int>(value);
}

} // namespace podlift::testing
