#include "harness/tools/skeleton/skeleton.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "lifter/emit/entry_list.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {
namespace {

using lifter::Location;
using lifter::Parameter;
using lifter::ValueType;

// Writes the statements in C, which C++ takes too, or in Rust. Integers stay dwords, as the registers hold them.
class Statements {
public:
    explicit Statements(bool is_rust) : is_rust_(is_rust) {}

    std::string argument(const Parameter& parameter) const {
        if (std::holds_alternative<lifter::OnX87>(parameter.place))
            return is_rust_ ? fmt::format("let {} = guest.pop_real();", parameter.name)
                            : fmt::format("const podlift_float80 {} = podlift_fpop(guest);", parameter.name);
        const auto* const stack = std::get_if<lifter::OnStack>(&parameter.place);
        const std::string type = type_of(parameter);
        const std::string value = stack != nullptr
                                      ? load(type, fmt::format("{} + {}", member("esp"), 4 + 4 * stack->first))
                                      : read(std::get<lifter::InRegisters>(parameter.place).parts);
        return is_rust_ ? fmt::format("let {} = {};", parameter.name, value)
                        : fmt::format("const {} {} = {};", c_type(type), parameter.name, value);
    }

    std::string result(const Parameter& parameter) const {
        const auto* const registers = std::get_if<lifter::InRegisters>(&parameter.place);
        if (registers == nullptr) {
            return (is_rust_ ? "let zero = guest.real(0);\n    guest.push_real(zero); // "
                             : "podlift_fpush(guest, podlift_from_i32(guest, 0)); // ") +
                   parameter.name;
        }
        std::string text;
        for (const Location& part : registers->parts)
            text += fmt::format("{} = 0; ", member(general_registers[part.number].name));
        return fmt::format("{}// {}, in {}", text, parameter.name, to_text(parameter.place));
    }

    std::string member(std::string_view name) const { return fmt::format("guest{}{}", is_rust_ ? "." : "->", name); }

private:
    static std::string type_of(const Parameter& parameter) {
        const bool is_float = parameter.type.kind == ValueType::Kind::floating &&
                              std::holds_alternative<lifter::OnStack>(parameter.place);
        return fmt::format("{}{}", is_float ? 'f' : 'u', std::max(parameter.type.bits, 32U));
    }

    static std::string c_type(const std::string& type) {
        return type == "f32" ? "float" : type == "f64" ? "double" : fmt::format("uint{}_t", type.substr(1));
    }

    std::string load(const std::string& type, const std::string& address) const {
        return is_rust_ ? fmt::format("guest.load::<{}>({})", type, address)
                        : fmt::format("podlift_load_{}(guest, {})", type, address);
    }

    std::string read(const Location& location) const {
        std::string whole = member(general_registers[location.number].name);
        if (location.bits == 32) return whole;
        return fmt::format("({}{} & {:#x})", whole, location.shift == 0 ? "" : " >> 8", location.extract(~0U));
    }

    std::string read(const std::vector<Location>& parts) const {
        if (parts.size() == 1) return read(parts[0]);
        const std::string high = read(parts[0]), low = read(parts[1]);
        if (parts[0].bits < 32) return fmt::format("{} << {} | {}", high, parts[0].bits, low);
        return is_rust_ ? fmt::format("u64::from({}) << 32 | u64::from({})", high, low)
                        : fmt::format("(uint64_t){} << 32 | {}", high, low);
    }

    bool is_rust_;
};

// The x87's stack is popped from the top, and pushed from the bottom.
std::vector<Parameter> in_stack_order(std::vector<Parameter> parameters, int direction) {
    std::ranges::stable_sort(parameters, {}, [&](const Parameter& each) {
        const auto* const slot = std::get_if<lifter::OnX87>(&each.place);
        return slot == nullptr ? -8 : direction * static_cast<int>(slot->index);
    });
    return parameters;
}

} // namespace

std::string manifest_lines(const HandPortOutline& outline, const std::string& file) {
    constexpr std::size_t longest_line = 100;
    const std::string one_line = fmt::format("[{}]", fmt::join(outline.scratch, ", "));
    const auto memory =
        std::ranges::find_if(outline.scratch, [](const std::string& item) { return item.starts_with('{'); });
    const std::string list = one_line.size() <= longest_line || memory == outline.scratch.end()
                                 ? one_line
                                 : fmt::format("[\n  {},\n  {},\n]", fmt::join(outline.scratch.begin(), memory, ", "),
                                               fmt::join(memory, outline.scratch.end(), ",\n  "));
    return fmt::format("hand_port = {}\nscratch = {}", lifter::toml_string(file), list);
}

std::string skeleton_text(const ListedRoutine& routine, const HandPortOutline& outline, lifter::HandLanguage language,
                          const std::string& manifest_lines) {
    const bool is_rust = language == lifter::HandLanguage::rust;
    const Statements statements(is_rust);
    const lifter::Signature signature = lifter::with_safe_names(outline.signature, "guest");
    std::string body;
    for (const Parameter& each : in_stack_order(signature.arguments, 1))
        body += fmt::format("    {}\n", statements.argument(each));
    body += fmt::format("{}    // The routine's work goes here.\n\n", body.empty() ? "" : "\n");
    for (const Parameter& each : in_stack_order(signature.results, -1))
        body += fmt::format("    {}\n", statements.result(each));
    if (outline.pops != 0) body += fmt::format("    {} += {};\n", statements.member("esp"), outline.pops);
    if (body.ends_with("\n\n")) body.pop_back();

    const std::string symbol = lifter::hand_port_symbol(routine.name());
    const std::string opening = is_rust
                                    ? fmt::format(
                                          "include!(env!(\"PODLIFT_HAND_PORT\"));\n\n#[no_mangle]\npub extern \"C\" fn "
                                          "{}(guest: &mut podlift::Guest)",
                                          symbol)
                                    : fmt::format("#include \"runtime/hand_port.h\"\n\nPODLIFT_HAND_PORT({}, guest)",
                                                  symbol.substr(std::string_view(PODLIFT_HAND_PORT_PREFIX).size()));
    return fmt::format(
        "// A hand port of the routine at {:#x}. Its entry in the manifest needs these lines:\n//   {}\n{} {{\n{}}}\n",
        *routine.address, boost::replace_all_copy(manifest_lines, "\n", "\n//   "), opening, body);
}

} // namespace podlift::harness
