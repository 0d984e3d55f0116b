#include "lifter/emit/instruction_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "lifter/emit/statements.hpp"
#include "lifter/flow/patches.hpp"
#include "lifter/flow/site_reader.hpp"
#include "lifter/image/dispatcher.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::lifter {
namespace {

// The name of the Reason for which this site always ends the run, or nothing.
const char* stop_reason(const Image& image, const Site& site) {
    if (const Import* import = image.import_at(site.address); import != nullptr && !import->ships) return "import";
    if (!site.instruction && is_blank(image, site.address)) return "unknown_variant";
    if (!site.instruction) return image.bytes_at(site.address).empty() ? "memory" : "invalid_opcode";
    const Operation& instruction = *site.instruction;
    if (unset_variable_used_by(image, instruction) != nullptr) return "import";
    switch (instruction.restriction()) {
    case Restriction::privileged: return "protection";
    case Restriction::system_call: return "system_call";
    case Restriction::system_state: return "system_state";
    case Restriction::none: break;
    }
    if (instruction.kind == Kind::int3 || instruction.kind == Kind::int1) return "breakpoint";
    if (site.flow == Flow::stop) return "invalid_opcode";
    if (!instruction.is_supported()) return "unsupported";
    return instruction.stores_through_cs() ? "protection" : nullptr;
}

std::string counter_condition(const Operation& instruction, bool is_opposite) {
    const char* const counter = instruction.address_width == 16 ? "cx" : "ecx";
    if (instruction.kind == Kind::jcxz || instruction.kind == Kind::jecxz)
        return fmt::format("{} {} 0", counter, is_opposite ? "!=" : "==");
    std::string count = fmt::format("{}count_down({})", is_opposite ? "!" : "", counter);
    if (instruction.kind == Kind::loop) return count;
    const bool wants_zero = (instruction.kind == Kind::loope) != is_opposite;
    return fmt::format("{} {} {}flags.zf", count, is_opposite ? "||" : "&&", wants_zero ? "" : "!");
}

} // namespace

std::string form_condition(const Site& form) {
    const std::vector<Address> bytes = fixed_bytes(form);
    std::vector<std::string> comparisons;
    for (std::size_t i = 0; i < bytes.size();) {
        u32 size = 4;
        while (i + size > bytes.size() || bytes[i + size - 1] != bytes[i] + size - 1) size /= 2;
        u32 value = 0;
        std::memcpy(&value, &form.instruction->bytes()[bytes[i] - form.address], size);
        comparisons.push_back(fmt::format("mem.u{}({:#x}) == {:#x}", 8 * size, bytes[i], value));
        i += size;
    }
    return fmt::format("{}", fmt::join(comparisons, " && "));
}

std::string InstructionText::condition(const Site& site, bool is_opposite) const {
    const Operation& instruction = *site.instruction;
    if (!instruction.condition) return counter_condition(instruction, is_opposite);
    const Condition tested = is_opposite ? opposite(*instruction.condition) : *instruction.condition;
    const FlagUse& use = facts_.flags.at(site.address);
    if (!use.has_plain_condition) return condition_text(tested);
    return plain_condition_text(tested, *comparison_of(*use.setter), OperandText(*use.setter, facts_.names));
}

std::string InstructionText::disassembly(const Site& site) const {
    const Image& image = facts_.image;
    if (const Import* import = image.import_at(site.address); import != nullptr && !import->ships) {
        return "the import " + toml_key(import->name) + (import->stubbed ? ", which has only a test stub" : "");
    }
    if (!site.instruction) return is_blank(image, site.address) ? "zeros in the file" : "no instruction";
    std::string text = site.instruction->text();
    if (site.patched_immediate || site.patched_displacement) text += " (patched at run time)";
    if (site.targets.size() == 1 && !site.instruction->direct_target() && !site.raises) {
        if (const Import* import = image.import_at(*site.targets.begin())) text += " (" + toml_key(import->name) + ")";
    }
    return text;
}

void InstructionText::note_if_open(const Site& site) {
    if (!site.is_open) return;
    const bool is_handler = site.address == dispatcher::handler_call;
    traps_.push_back(
        {site.address, is_handler ? "an unknown exception handler" : "unknown pointer: " + disassembly(site)});
}

std::string InstructionText::statement(const Site& site) {
    const char* const reason = stop_reason(facts_.image, site);
    return reason == nullptr ? working_statement(site) : stop_at(site, reason);
}

std::string InstructionText::working_statement(const Site& site) {
    const Operation& instruction = *site.instruction;
    const OperandText operands(site, facts_.names);
    if (site.flow != Flow::next) {
        note_if_open(site);
        const std::string transfer = transfers_.statement(site, operands);
        return site.flow == Flow::branch ? fmt::format("if ({}) {}", condition(site), transfer) : transfer;
    }
    if (instruction.is_port_access())
        return port_statement(operands, facts_.names.function(port_import(facts_.image, instruction)));
    if (site.raises)
        return fmt::format("{}\n{}", transfers_.divide_error(site, operands), *integer_statement(operands));
    if (facts_.flags.at(site.address).drops_own) return plain_statement(operands);
    for (const auto family : {x87_statement, mmx_statement, string_statement}) {
        if (auto text = family(operands)) return *text;
    }
    const auto text = integer_statement(operands, instruction.condition ? condition(site) : "");
    return text ? *text : stop_at(site, "unsupported");
}

std::string InstructionText::stop_at(const Site& site, std::string_view reason) {
    const auto list = [&](std::string what) { traps_.push_back({site.address, std::move(what)}); };
    const Import* const variable = site.instruction ? unset_variable_used_by(facts_.image, *site.instruction) : nullptr;
    if (reason == "import" && variable != nullptr) {
        list(fmt::format("the import {}, a variable that has no value: {}", toml_key(variable->name),
                         disassembly(site)));
    } else if (reason == "import") {
        list(disassembly(site));
    } else if (reason == "protection" && site.instruction->needs_io_privilege()) {
        list("needs `io_privilege = true` under [binary]: " + disassembly(site));
    } else if (reason == "unknown_variant") {
        list("code that is made at run time");
    } else if (reason == "unsupported") {
        list("unsupported instruction: " + disassembly(site));
    } else if (reason.starts_with("system")) {
        list("needs an operating system: " + disassembly(site));
    }
    return fmt::format("stop(Reason::{});", reason);
}

} // namespace podlift::lifter
