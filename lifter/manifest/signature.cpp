#include "lifter/manifest/signature.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string_view>

#include "support/error.hpp"

namespace podlift::lifter {
namespace {

using Kind = ValueType::Kind;

constexpr unsigned esp_number = 4;
constexpr unsigned x87_registers = 8;
constexpr unsigned most_stack_dwords = 256;
constexpr ValueType pointer{Kind::pointer, 32};

// C's names have the sizes that they have in a 32-bit guest.
std::map<std::string, ValueType> make_types() {
    std::map<std::string, ValueType> types{{"ptr", pointer},
                                           {"bool", {Kind::boolean, 8}},
                                           {"f32", {Kind::floating, 32}},
                                           {"f64", {Kind::floating, 64}},
                                           {"f80", {Kind::floating, 80}},
                                           {"float", {Kind::floating, 32}},
                                           {"double", {Kind::floating, 64}},
                                           {"size_t", {Kind::unsigned_integer, 32}},
                                           {"signed", {Kind::signed_integer, 32}},
                                           {"unsigned", {Kind::unsigned_integer, 32}}};
    for (const unsigned bits : {8, 16, 32, 64}) {
        types[fmt::format("u{}", bits)] = types[fmt::format("uint{}_t", bits)] = {Kind::unsigned_integer, bits};
        types[fmt::format("i{}", bits)] = types[fmt::format("int{}_t", bits)] = {Kind::signed_integer, bits};
    }
    const std::map<std::string, unsigned> integers{{"char", 8},       {"short", 16},        {"short int", 16},
                                                   {"int", 32},       {"long", 32},         {"long int", 32},
                                                   {"long long", 64}, {"long long int", 64}};
    for (const auto& [name, bits] : integers) {
        types[name] = types["signed " + name] = {Kind::signed_integer, bits};
        types["unsigned " + name] = {Kind::unsigned_integer, bits};
    }
    return types;
}

const std::map<std::string, ValueType>& types() {
    static const std::map<std::string, ValueType> all = make_types();
    return all;
}

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

bool overlap(const Location& a, const Location& b) { return a.number == b.number && (a.mask() & b.mask()) != 0; }

bool overlap(const Parameter& a, const Parameter& b) {
    if (a.place.index() != b.place.index()) return false;
    if (const auto* x87 = std::get_if<OnX87>(&a.place)) return x87->index == std::get<OnX87>(b.place).index;
    if (const auto* stack = std::get_if<OnStack>(&a.place)) {
        const unsigned other = std::get<OnStack>(b.place).first;
        return stack->first < other + b.type.dwords() && other < stack->first + a.type.dwords();
    }
    for (const Location& part : std::get<InRegisters>(a.place).parts) {
        for (const Location& other : std::get<InRegisters>(b.place).parts) {
            if (overlap(part, other)) return true;
        }
    }
    return false;
}

// Where C compilers return such a value.
Place usual_result_place(ValueType type) {
    if (type.kind == Kind::floating) return OnX87{0};
    if (type.bits == 64) return InRegisters{{*parse_location("edx"), *parse_location("eax")}};
    return InRegisters{{*parse_location(type.bits == 8 ? "al" : type.bits == 16 ? "ax" : "eax")}};
}

class Parser {
public:
    explicit Parser(const Script& script) : script_(script), text_(script.text) { skip_space(); }

    Signature parse() {
        Signature signature;
        signature.results = results();
        expect('(', "'(' and the arguments");
        signature.arguments = arguments();
        accept(';');
        if (position_ != text_.size()) fail(position_, "expected the end");
        return signature;
    }

private:
    // A parameter as it is written, and where in the text it starts.
    struct Written {
        Parameter parameter;
        std::size_t position = 0;
    };

    std::vector<Parameter> results() {
        std::vector<Written> list;
        if (accept('{')) {
            do {
                list.push_back(named_parameter(std::nullopt));
            } while (accept(','));
            expect('}', "',' or '}'");
        } else if (!accept_void()) {
            const std::size_t start = position_;
            const ValueType result = type();
            word();
            list.push_back({{"", result, accept('@') ? place(result) : usual_result_place(result)}, start});
        }
        // The routine's name may stand before or after the result's location. The entry's own is the one that counts.
        word();
        return checked(list);
    }

    std::vector<Parameter> arguments() {
        std::vector<Written> list;
        if (!accept_void() && peek() != ')') {
            OnStack next;
            do {
                list.push_back(named_parameter(next));
                const Parameter& added = list.back().parameter;
                if (const auto* stack = std::get_if<OnStack>(&added.place))
                    next.first = stack->first + added.type.dwords();
            } while (accept(','));
        }
        expect(')', "',' or ')'");
        check_x87_has_no_gap(list);
        return checked(list);
    }

    Written named_parameter(std::optional<OnStack> otherwise) {
        const std::size_t start = position_;
        const ValueType its_type = type();
        const std::string name(word());
        if (name.empty()) fail(position_, "expected a name after the type");
        if (accept('@')) return {{name, its_type, place(its_type)}, start};
        if (!otherwise) fail(position_, "expected '@' and the location of '{}'", name);
        return {{name, its_type, *otherwise}, start};
    }

    // Whatever stands before a `*` is only a comment, so that a pointer to any of the guest's types can be written.
    ValueType type() {
        const std::size_t start = position_;
        while (!word().empty()) {
        }
        if (position_ != start && peek() == '*') {
            while (accept('*') || accept_word("const")) {
            }
            return pointer;
        }
        position_ = start;
        accept_word("const");
        std::string name(word());
        if (name.empty()) fail(start, "expected a type");
        while (types().contains(name + " " + std::string(peek_word()))) name += " " + std::string(word());
        if (name == "long" && peek_word() == "double")
            fail(start, "compilers disagree on 'long double'; write f64 or f80");
        if (!types().contains(name)) {
            fail(start, "unknown type '{}'; the types are u8 to u64, i8 to i64, f32, f64, f80, ptr, bool and C's own",
                 name);
        }
        return types().at(name);
    }

    Place place(ValueType type) {
        const std::size_t start = position_;
        const std::string_view name = peek_word();
        if (name.size() == 3 && name.starts_with("st") && static_cast<unsigned>(name[2] - '0') < x87_registers) {
            if (type.kind != Kind::floating) fail(start, "{} holds an f32, f64 or f80, not {}", name, type.name());
            return OnX87{static_cast<unsigned>(word()[2] - '0')};
        }
        const Location first = location();
        if (first.on_stack) return OnStack{first.number};
        InRegisters registers{{first}};
        if (accept(':')) {
            const Location low = location();
            if (low.on_stack || low.bits != first.bits || overlap(first, low))
                fail(start, "a pair is two different registers of one size, such as edx:eax");
            registers.parts.push_back(low);
        }
        if (type.bits > registers.bits())
            fail(start, "{} does not fit in the {} bits of {}", type.name(), registers.bits(), to_text(registers));
        if (type.kind == Kind::floating && type.bits != registers.bits())
            fail(start, "{} does not fill the {} bits of {}", type.name(), registers.bits(), to_text(registers));
        return registers;
    }

    Location location() {
        const std::size_t start = position_;
        const std::optional<Location> found = parse_location(word());
        if (!found) fail(start, "expected a location, such as eax, dl, edx:eax, stack0 or st0");
        if (!found->on_stack && found->number == esp_number) fail(start, "{} cannot hold a value", found->name);
        return *found;
    }

    std::vector<Parameter> checked(const std::vector<Written>& list) const {
        std::vector<Parameter> parameters;
        for (const auto& [parameter, position] : list) {
            const auto* stack = std::get_if<OnStack>(&parameter.place);
            if (stack != nullptr && stack->first + parameter.type.dwords() > most_stack_dwords)
                fail(position, "the stack's locations end at stack{}", most_stack_dwords - 1);
            for (const Parameter& earlier : parameters) {
                if (earlier.name == parameter.name) fail(position, "the name '{}' is used twice", parameter.name);
                if (!overlap(earlier, parameter)) continue;
                fail(position, "'{}' at {} overlaps '{}', the {} at {}", parameter.name, to_text(parameter.place),
                     earlier.name, earlier.type.name(), to_text(earlier.place));
            }
            parameters.push_back(parameter);
        }
        return parameters;
    }

    void check_x87_has_no_gap(const std::vector<Written>& list) const {
        std::map<unsigned, std::size_t> positions;
        for (const auto& [parameter, position] : list) {
            if (const auto* x87 = std::get_if<OnX87>(&parameter.place)) positions[x87->index] = position;
        }
        for (const auto& [index, position] : positions) {
            if (index > 0 && !positions.contains(index - 1))
                fail(position, "an argument is in st{}, but none is in st{}", index, index - 1);
        }
    }

    char peek() const { return position_ < text_.size() ? text_[position_] : '\0'; }

    // Empty unless a C identifier comes next.
    std::string_view peek_word() const {
        if (std::isdigit(static_cast<unsigned char>(peek())) != 0) return {};
        const std::string_view rest = text_.substr(position_);
        return {rest.begin(), std::ranges::find_if_not(rest, is_word_letter)};
    }

    std::string_view word() {
        const std::string_view found = peek_word();
        position_ += found.size();
        skip_space();
        return found;
    }

    bool accept(char mark) {
        if (peek() != mark) return false;
        ++position_;
        skip_space();
        return true;
    }

    bool accept_word(std::string_view wanted) { return peek_word() == wanted && !word().empty(); }

    // `void *` is a type like any other.
    bool accept_void() {
        const std::size_t start = position_;
        if (accept_word("void") && peek() != '*' && peek_word() != "const") return true;
        position_ = start;
        return false;
    }

    void expect(char mark, const char* what) {
        if (!accept(mark)) fail(position_, "expected {}", what);
    }

    void skip_space() {
        while (std::isspace(static_cast<unsigned char>(peek())) != 0) ++position_;
    }

    template <class... Args>
    [[noreturn]] void fail(std::size_t position, fmt::format_string<Args...> format, Args&&... args) const {
        constexpr std::size_t longest_excerpt = 30;
        const auto line = script_.first_line + std::ranges::count(text_.substr(0, position), '\n');
        const std::string_view rest = text_.substr(position, longest_excerpt);
        const std::string place = rest.empty() ? "its end" : fmt::format("'{}'", rest.substr(0, rest.find('\n')));
        throw Error("{}:{}: in 'signature', at {}: {}", script_.file, line, place,
                    fmt::format(format, std::forward<Args>(args)...));
    }

    const Script& script_;
    std::string_view text_;
    std::size_t position_ = 0;
};

std::string list_text(const std::vector<Parameter>& parameters) {
    std::vector<std::string> texts;
    for (const auto& [name, type, place] : parameters)
        texts.push_back(fmt::format("{} {} @{}", type.name(), name, to_text(place)));
    return fmt::format("{}", fmt::join(texts, ", "));
}

} // namespace

std::string ValueType::name() const {
    switch (kind) {
    case Kind::unsigned_integer: return fmt::format("u{}", bits);
    case Kind::signed_integer: return fmt::format("i{}", bits);
    case Kind::floating: return fmt::format("f{}", bits);
    case Kind::pointer: return "ptr";
    case Kind::boolean: return "bool";
    }
    return {};
}

unsigned Signature::stack_dwords() const {
    unsigned count = 0;
    for (const auto* parameters : {&arguments, &results}) {
        for (const Parameter& parameter : *parameters) {
            if (const auto* stack = std::get_if<OnStack>(&parameter.place))
                count = std::max(count, stack->first + parameter.type.dwords());
        }
    }
    return count;
}

Signature parse_signature(const Script& script) { return Parser(script).parse(); }

std::string to_text(const Signature& signature) {
    const std::vector<Parameter>& results = signature.results;
    std::string result = "void";
    if (results.size() == 1) result = fmt::format("{} @{}", results[0].type.name(), to_text(results[0].place));
    if (results.size() > 1) result = "{" + list_text(results) + "}";
    return fmt::format("{} ({})", result, list_text(signature.arguments));
}

std::string to_text(const Place& place) {
    if (const auto* stack = std::get_if<OnStack>(&place)) return fmt::format("stack{}", stack->first);
    if (const auto* x87 = std::get_if<OnX87>(&place)) return fmt::format("st{}", x87->index);
    const std::vector<Location>& parts = std::get<InRegisters>(place).parts;
    return parts.size() == 1 ? parts[0].name : parts[0].name + ":" + parts[1].name;
}

unsigned count_on_x87(const std::vector<Parameter>& parameters) {
    const auto is_on_x87 = [](const Parameter& each) { return std::holds_alternative<OnX87>(each.place); };
    return static_cast<unsigned>(std::ranges::count_if(parameters, is_on_x87));
}

} // namespace podlift::lifter
