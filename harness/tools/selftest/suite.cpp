#include "harness/tools/selftest/suite.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

#include "harness/compare/describe.hpp"
#include "harness/tools/selftest/layout.hpp"
#include "lifter/isa/encoder.hpp"
#include "support/error.hpp"

namespace podlift::harness::selftest {
namespace {

namespace reg = lifter::reg;
using lifter::Flow;
using lifter::Kind;
using lifter::Operation;
using lifter::Request;

constexpr u32 routine_size = 64, landing_offset = 48;
constexpr std::size_t routines_per_file = 100;
constexpr u8 int3 = 0xcc;

bool uses_stack(const Operation& instruction) {
    return std::ranges::any_of(instruction.operands, [](const lifter::Operand& operand) {
        return operand.reg.whole() == reg::esp || operand.memory.base.whole() == reg::esp;
    });
}

// The form's bytes, with a direct target set to the landing.
Bytes linked(const Form& form, Address address, Address landing) {
    Bytes bytes = form.bytes;
    if (!form.instruction || !form.instruction->direct_target()) return bytes;
    const auto set = [&](const auto& field, u32 value) {
        for (unsigned i = 0; i < field.bits / 8U; ++i) bytes[field.offset + i] = value >> 8 * i;
    };
    const auto& fields = form.instruction->encoding.immediates;
    set(fields[0], form.instruction->is_far ? landing : landing - address - bytes.size());
    set(fields[1], code_selector);
    return bytes;
}

class RoutineWriter {
public:
    explicit RoutineWriter(Bytes& code) : code_(code) {}

    FormRoutine write(const Form& form) {
        FormRoutine routine{form, fmt::format("form_{:x}", here()), here()};
        routine.landing = routine.entry + landing_offset;
        routine.owns_stack = form.instruction && uses_stack(*form.instruction);
        if (routine.owns_stack) put(Request(Kind::mov).with_register(0, reg::esp).with_dword_at(1, stack_slot));
        routine.address = here();
        routine.form.bytes = linked(form, routine.address, routine.landing);
        routine.form.instruction = lifter::decode(routine.form.bytes, routine.address);
        put(routine.form.bytes);

        const Flow flow = form.instruction ? form.instruction->flow() : Flow::stop;
        const Request exit = routine.owns_stack ? Request(Kind::jmp).with_dword_at(0, exit_slot) : Request(Kind::ret);
        put(exit);
        if (flow != Flow::next && flow != Flow::stop) {
            pad_to(routine.landing);
            put(Request(Kind::not_).with_register(0, reg::edx)); // shows that control came here
            const Request back(Kind::ret);
            put(flow != Flow::call ? exit : form.instruction->is_far ? back.far() : back);
        }
        pad_to(routine.entry + routine_size);
        return routine;
    }

    void pad_to(Address address) { code_.resize(address - code_base, int3); }
    Address here() const { return code_base + code_.size(); }

private:
    void put(const Bytes& bytes) { code_.insert(code_.end(), bytes.begin(), bytes.end()); }
    void put(const Request& request) { put(request.encode()); }

    Bytes& code_;
};

} // namespace

std::string FormRoutine::text() const {
    return fmt::format("{} ({})", form.instruction ? form.instruction->text() : "no instruction",
                       bytes_text(form.bytes));
}

Suite::Suite(const std::vector<Form>& forms) {
    Bytes code;
    RoutineWriter writer(code);
    std::set<Address> entries;
    lifter::CodeHints hints;
    for (const Form& form : forms) {
        const FormRoutine& routine = routines_.emplace_back(writer.write(form));
        entries.insert(routine.entry);
        const bool transfers = form.instruction && form.instruction->flow() != Flow::next;
        if (transfers && !form.instruction->direct_target()) hints.targets[routine.address] = {routine.landing};
    }
    writer.pad_to((writer.here() + page_size) & ~(page_size - 1));
    image_.path = "selftest";
    image_.sections.push_back({"code", code_base, static_cast<u32>(code.size()), true});
    image_.segments.push_back({code_base, std::move(code), true});
    program_ = lifter::recover_program(image_, entries, {}, hints);
}

lifter::Sources Suite::lift() const {
    std::vector<lifter::NamedEntry> names;
    lifter::PortOptions options{routines_per_file};
    for (const FormRoutine& routine : routines_) {
        names.push_back({routine.name, routine.entry});
        // Each form would take too long to compile for all the modes, so they take turns.
        constexpr u16 control_words[] = {0x27f, 0x37f, 0xc7f, 0x07f, 0x27f, 0xe7f, 0x77f, 0x87f, 0x47f};
        options.control_words[routine.entry] = {control_words[names.size() % std::size(control_words)]};
    }
    lifter::Sources sources = lifter::emit_port(image_, program_, names, {}, options).sources;
    for (auto& [name, text] : sources) {
        if (!name.starts_with("routines/")) continue;
        boost::replace_all(text, "PODLIFT_LOCALS_WITH(machine, Fpu);",
                           fmt::format("PODLIFT_LOCALS_WITH(machine, Fpu); {} += !std::is_same_v<Fpu, x87::Reference>;",
                                       fast_entries_symbol));
    }
    sources["port.hpp"] +=
        fmt::format("extern \"C\" [[gnu::visibility(\"default\")]] podlift::u64 {};\n", fast_entries_symbol);
    sources["port.cpp"] += fmt::format("podlift::u64 {};\n", fast_entries_symbol);
    return sources;
}

std::filesystem::path compile(const lifter::Sources& sources, unsigned jobs, const Progress& progress, X87Choice x87) {
    const BuiltPort port = build_port(sources, {.jobs = jobs, .progress = progress, .x87 = x87});
    if (!port.failures.empty()) throw Error("the port does not compile:\n{}", port.failures.begin()->second);
    return port.library;
}

} // namespace podlift::harness::selftest
