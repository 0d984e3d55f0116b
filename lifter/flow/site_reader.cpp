#include "lifter/flow/site_reader.hpp"

#include <algorithm>
#include <string_view>

namespace podlift::lifter {
namespace {

constexpr std::string_view imports_that_never_return[] = {
    "abort",         "exit",        "_exit",         "_Exit",         "_amsg_exit",         "longjmp",
    "ExitProcess",   "ExitThread",  "FatalAppExitA", "FatalExit",     "_CxxThrowException", "__stack_chk_fail",
    "__assert_fail", "__cxa_throw", "__chk_fail",    "_Unwind_Resume"};

// `call` then `pop` is how code finds its own address, or that of data after the call.
// A real callee that pops its return address pushes it again or jumps to it.
bool only_pushes_address(const Image& image, const Operation& call, Address target) {
    if (target == call.next()) return true;
    auto instruction = decode(image.bytes_at(target), target);
    if (!instruction || instruction->kind != Kind::pop) return false;
    if (!instruction->operands[0].is_register()) return false;
    const Register popped = instruction->operands[0].reg;
    for (int distance = 0; distance < 200; ++distance) {
        instruction = decode(image.bytes_at(instruction->next()), instruction->next());
        if (!instruction || instruction->flow() == Flow::ret) break;
        const bool jumps = instruction->flow() == Flow::jump;
        if (jumps && !instruction->direct_target()) return false;
        if (instruction->kind == Kind::push && instruction->operands[0].reg == popped) return false;
    }
    return true;
}

} // namespace

bool never_returns(const Import& import) { return std::ranges::count(imports_that_never_return, import.name) != 0; }

const Import* unset_variable_used_by(const Image& image, const Operation& instruction) {
    for (const Operand& operand : instruction.visible()) {
        if (!operand.is_accessed || !operand.memory.is_fixed()) continue;
        const auto address = operand.memory.displacement;
        if (const Import* import = address < import_area ? image.unset_variable_at(address) : nullptr) return import;
    }
    return nullptr;
}

Address port_import(const Image& image, const Operation& access) {
    return image.import_named(access.kind == Kind::in || access.kind == Kind::ins ? port_in_name : port_out_name)
        ->address;
}

bool is_blank(const Image& image, Address address) {
    constexpr u32 shortest_run = 8;
    const auto bytes = image.bytes_at(address);
    return bytes.size() >= shortest_run && std::ranges::count(bytes.first(shortest_run), 0) == shortest_run;
}

Site site_of(const Image& image, Address address, std::optional<Operation> decoded) {
    Site site{.address = address, .instruction = std::move(decoded)};
    if (!site.instruction) return site;
    const Operation& instruction = *site.instruction;
    site.flow = instruction.flow();
    site.continues = site.flow == Flow::next || site.flow == Flow::branch;
    if (const auto target = instruction.direct_target(); target && site.flow != Flow::stop && site.flow != Flow::next) {
        site.targets = {*target};
        const bool is_near_call = site.flow == Flow::call && !instruction.is_far && instruction.operand_width == 32;
        if (is_near_call && only_pushes_address(image, instruction, *target)) site.flow = Flow::jump;
    }
    return site;
}

Site read_site(const Image& image, Address address) {
    if (is_blank(image, address)) return {.address = address};
    return site_of(image, address, decode(image.bytes_at(address), address, image.has_io_privilege));
}

} // namespace podlift::lifter
