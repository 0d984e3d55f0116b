#include "lifter/analysis/signatures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace podlift::lifter {
namespace {

using Clauses = std::vector<std::string>;

constexpr ValueType x87_type{ValueType::Kind::floating, 64};

std::vector<Location> registers_of(const Parameter& parameter) {
    const auto* registers = std::get_if<InRegisters>(&parameter.place);
    return registers == nullptr ? std::vector<Location>() : registers->parts;
}

unsigned popped_dwords(const Interface& interface) { return interface.pops.empty() ? 0 : *interface.pops.begin() / 4; }

Parameter in_register(const std::string& name) {
    const Location location = *parse_location(name);
    return {"", {ValueType::Kind::unsigned_integer, location.bits}, InRegisters{{location}}};
}

// In Watcom's order if eax is among them, and otherwise in that of fastcall.
std::vector<Parameter> register_arguments(RegisterBytes reads) {
    using namespace reg;
    const auto order = reads.overlaps(bytes_of(eax)) ? std::vector{eax, edx, ebx, ecx, esi, edi, ebp}
                                                     : std::vector{ecx, edx, ebx, esi, edi, ebp};
    std::vector<Parameter> arguments;
    for (const Register each : order) {
        for (const std::string& name : location_names(reads & bytes_of(each))) arguments.push_back(in_register(name));
    }
    return arguments;
}

std::vector<Parameter> proposed_results(const Interface& interface, const std::optional<X87Depth>& x87) {
    std::vector<Parameter> results;
    const int left = x87 ? x87->inputs + x87->growth : 0;
    for (int i = 0; i < left; ++i)
        results.push_back({left == 1 ? "" : fmt::format("result{}", i + 1), x87_type, OnX87{static_cast<unsigned>(i)}});
    if (!results.empty() || interface.pops.empty() || interface.kept.lanes(reg::eax.number) != 0) return results;
    const RegisterBytes always_set = bytes_of(reg::eax).without(interface.passes);
    const bool is_narrow = always_set == bytes_of(reg::al) || always_set == bytes_of(reg::ax);
    return {in_register(is_narrow ? location_names(always_set).front() : "eax")};
}

// Whole registers are compared, since a routine often reads a few stale bits beside its argument. An argument on the
// stack that seems unread may be read through a pointer, which the analysis does not follow.
void check_arguments(const Signature& signature, const Interface& interface, Clauses& clauses) {
    RegisterBytes unlisted = interface.reads;
    std::set<unsigned> unlisted_stack = interface.stack_reads;
    for (const Parameter& argument : signature.arguments) {
        if (const auto* stack = std::get_if<OnStack>(&argument.place)) {
            for (unsigned i = 0; i < argument.type.dwords(); ++i) unlisted_stack.erase(stack->first + i);
        }
        for (const Location& location : registers_of(argument)) {
            const bool is_passed_back = std::ranges::any_of(signature.results, [&](const Parameter& result) {
                const std::vector<Location> parts = registers_of(result);
                return std::ranges::find(parts, location.number, &Location::number) != parts.end();
            });
            if (interface.reads.overlaps(bytes_of(location))) {
                unlisted = unlisted.without(RegisterBytes::of(location.number));
            } else if (interface.is_complete && !(is_passed_back && interface.passes.overlaps(bytes_of(location)))) {
                clauses.push_back(fmt::format("it never reads {}, where '{}' is", location.name, argument.name));
            }
        }
    }
    const std::vector<std::string> extra = location_names(without_stale_bytes(unlisted), unlisted_stack);
    if (!extra.empty()) clauses.push_back(fmt::format("it reads {}, where no argument is", fmt::join(extra, ", ")));
    if (popped_dwords(interface) > signature.stack_dwords()) {
        clauses.push_back(fmt::format("it pops {} bytes, and the arguments on the stack have {}",
                                      4 * popped_dwords(interface), 4 * signature.stack_dwords()));
    }
}

void check_results(const Signature& signature, const Interface& interface, Clauses& clauses) {
    RegisterBytes given;
    for (const Parameter& argument : signature.arguments) {
        for (const Location& location : registers_of(argument)) given |= bytes_of(location);
    }
    for (const Parameter& result : signature.results) {
        for (const Location& location : registers_of(result)) {
            if (interface.is_complete && interface.kept.lanes(location.number) != 0 &&
                !given.overlaps(bytes_of(location)))
                clauses.push_back(fmt::format("it never changes {}, where a result is", location.name));
        }
    }
}

void check_x87(const Signature& signature, const X87Depth& x87, Clauses& clauses) {
    const auto given = static_cast<int>(count_on_x87(signature.arguments));
    if (x87.inputs != given)
        clauses.push_back(fmt::format("it takes {} from the x87's stack, not {}", x87.inputs, given));
    const int left = std::max(x87.inputs, given) + x87.growth;
    for (const Parameter& result : signature.results) {
        const auto* place = std::get_if<OnX87>(&result.place);
        if (place != nullptr && static_cast<int>(place->index) >= left)
            clauses.push_back(fmt::format("it leaves nothing in st{}, where a result is", place->index));
    }
    if (x87.growth > 0 && count_on_x87(signature.results) == 0)
        clauses.emplace_back("it leaves a value in st0, where no result is");
}

} // namespace

RegisterBytes bytes_of(const Location& location) {
    return bytes_of(Register{Register::File::general, static_cast<u8>(location.number),
                             static_cast<u8>(location.shift / 8), static_cast<u8>(location.bits)});
}

RegisterBytes without_stale_bytes(RegisterBytes reads) {
    for (u8 number = 0; number < 8; ++number) {
        const RegisterBytes lowest = bytes_of(Register{Register::File::general, number, 0, 8});
        const RegisterBytes upper_half = RegisterBytes::of(number).without(bytes_of(reg::general(16, number)));
        if (!reads.overlaps(lowest) && reads.overlaps(upper_half)) reads = reads.without(RegisterBytes::of(number));
    }
    return reads;
}

Signature propose_signature(const Interface& interface, const std::optional<X87Depth>& x87) {
    Signature signature{register_arguments(without_stale_bytes(interface.reads)), proposed_results(interface, x87)};
    std::vector<Parameter>& arguments = signature.arguments;
    const unsigned read_dwords = interface.stack_reads.empty() ? 0 : *interface.stack_reads.rbegin() + 1;
    for (unsigned i = 0; i < std::max(read_dwords, popped_dwords(interface)); ++i)
        arguments.push_back({"", {}, OnStack{i}});
    for (int i = 0; x87 && i < x87->inputs; ++i) arguments.push_back({"", x87_type, OnX87{static_cast<unsigned>(i)}});
    for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i].name = fmt::format("arg{}", i + 1);
    return signature;
}

RegisterBytes clobbered(const Interface& interface, const Signature& signature) {
    RegisterBytes changed = RegisterBytes::all().without(interface.kept | bytes_of(reg::esp));
    for (const Parameter& result : signature.results) {
        for (const Location& location : registers_of(result))
            changed = changed.without(RegisterBytes::of(location.number));
    }
    return changed;
}

std::vector<std::string> contradictions(const Signature& signature, const Interface& interface,
                                        const std::optional<X87Depth>& x87) {
    Clauses clauses;
    check_arguments(signature, interface, clauses);
    check_results(signature, interface, clauses);
    if (x87 && !interface.pops.empty()) check_x87(signature, *x87, clauses);
    return clauses;
}

} // namespace podlift::lifter
