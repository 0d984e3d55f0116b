#include "lifter/emit/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "lifter/emit/parts.hpp"
#include "lifter/image/c_library.hpp"
#include "lifter/image/dispatcher.hpp"

namespace podlift::lifter {
namespace {

constexpr auto keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
    "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int "
    "long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile "
    "wchar_t while xor xor_eq";

constexpr auto macros = "assert errno i386 linux offsetof stderr stdin stdout unix alloca strdupa strndupa";

constexpr auto instructions =
    "aaa aad aam aas adc add arpl bound bsf bsr bswap bt btc btr bts cmp cmpxchg cmpxchg8b daa das dec div "
    "div_fails idiv_fails has_handler ins outs idiv imul inc lahf mul neg rcl rcr rol ror sahf sar sbb shl shld shr "
    "shrd sub test xadd xchg";

// Besides registers, and MMX instructions, which all begin with p.
constexpr auto vocabulary =
    "Address Fast Fpu Image Machine Program Range Reason Routine RoutineInfo Segment Flags Memory Stack Frame LowByte "
    "HighByte LowWord InstructionMark MmxRegister FarPointer above and_ at below_or_equal cmov cmps code_selector "
    "count_down cpu far_pointer far_target flags fpu fpu_storage fs_base greater greater_or_equal gs_base i8 i16 i32 "
    "i64 image "
    "less "
    "less_or_equal load_far lods machine mem more movs or_ podlift pop_far_return pop_interrupt_return port program "
    "rep repe repne scas sign_extend sign_of stack std stop stos tables target u8 u16 u32 u64 word_of_bit x87 xor_";

std::set<std::string> reserved_words() {
    std::set<std::string> words;
    std::istringstream text(fmt::format("{} {} {} {}", keywords, macros, instructions, vocabulary));
    for (std::string word; text >> word;) words.insert(word);
    for (const std::string& mnemonic : all_mnemonic_names()) {
        if (mnemonic.starts_with('p')) words.insert(mnemonic);
    }
    for (const std::string& name : all_register_names()) words.insert(name);
    return words;
}

// Which macros exist depends on the host, but they are written in capitals.
bool may_be_macro(const std::string& name) {
    return std::ranges::none_of(name, [](unsigned char c) { return std::islower(c) != 0; });
}

} // namespace

std::string cpp_keywords_and_macros() { return fmt::format("{} {}", keywords, macros); }

bool is_reserved_word(const std::string& word) { return reserved_words().contains(word); }

std::string to_identifier(std::string_view text) {
    std::string identifier;
    for (const char c : text.substr(0, 120)) {
        if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
            identifier += c;
        } else if (!identifier.empty() && identifier.back() != '_') {
            identifier += '_';
        }
    }
    if (identifier.ends_with('_')) identifier.pop_back();
    return identifier.empty() || std::isdigit(identifier[0]) != 0 ? "n" + identifier : identifier;
}

std::string to_literal(std::string_view bytes) {
    std::string literal = "\"";
    for (const unsigned char c : bytes) {
        const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
        literal += plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
    }
    return literal + '"';
}

Names::Names(const Image& image, const Program& program, const std::vector<NamedEntry>& routines,
             const std::map<std::string, Address>& globals)
    : variables_(image, globals), taken_(reserved_words()) {
    for (const NamedEntry& routine : routines) {
        if (program.functions.contains(routine.address)) add(functions_, routine.name, routine.address);
    }
    for (const auto& [name, address] : globals) add(globals_, name, address);

    // A port binds routines by their original names, so a symbol must not stand in for a listed routine.
    std::set<std::string> listed;
    for (const NamedEntry& routine : routines) listed.insert(routine.name);
    const auto add_unlisted = [&](const std::string& name, Address entry) {
        if (!program.functions.contains(entry) || functions_.contains(entry)) return;
        add(functions_, listed.contains(name) ? fmt::format("{}_{:x}", name, entry) : name, entry);
    };
    for (const Import& import : image.imports) add_unlisted("import_" + import.name, import.address);
    add_unlisted("dispatch_exception", dispatcher::entry);
    for (const LibraryName& helper : c_library_names()) add_unlisted("libc_" + helper.name, helper.address);
    for (const bool exported : {true, false}) {
        for (const Symbol& symbol : image.symbols) {
            if (symbol.code && symbol.exported == exported) add_unlisted(symbol.name, symbol.address);
        }
    }
    for (const auto& [entry, function] : program.functions) add_unlisted(fmt::format("sub_{:x}", entry), entry);

    for (const auto& [entry, code] : program.functions) {
        const std::vector<Part> parts = parts_of(program, code);
        if (parts.size() == 1) continue;
        int number = 0;
        for (const Part& part : parts) {
            const std::string name = take(fmt::format("{}_part{}", function(entry), ++number));
            for (const Address way_in : part.ways_in) parts_[{entry, way_in}] = name;
        }
    }
    add_symbols(program);
}

void Names::add_symbols(const Program& program) {
    for (const auto& [address, site] : program.sites) {
        for (const Site* form : site.forms()) {
            if (!form->instruction) continue;
            for (const Operand& operand : form->instruction->visible()) {
                if (!operand.is_memory() && !operand.is_immediate()) continue;
                const Variables::Variable* const variable = variables_.named_by(*form->instruction, operand);
                if (variable != nullptr && !variable->is_listed && !symbols_.contains(variable->address))
                    add(symbols_, variable->name, variable->address);
            }
        }
    }
}

void Names::add(std::multimap<Address, Name>& names, const std::string& original, Address address) {
    names.emplace(address, Name{original, take(original), address});
}

std::string Names::take(const std::string& wanted) {
    const std::string stem = to_identifier(wanted);
    std::string identifier = taken_.contains(stem) || may_be_macro(stem) ? stem + "_" : stem;
    for (int number = 2; taken_.contains(identifier) || taken_.contains(body_of(identifier)); ++number) {
        identifier = fmt::format("{}_{}", stem, number);
    }
    taken_.insert({identifier, body_of(identifier)});
    return identifier;
}

std::string Names::body_of(const std::string& identifier) {
    return identifier + (identifier.ends_with('_') ? "with" : "_with");
}

std::optional<Names::Reference> Names::reference(const Operation& instruction, const Operand& operand) const {
    const Variables::Variable* const variable = variables_.named_by(instruction, operand);
    if (variable == nullptr) return std::nullopt;
    const Name& name = (variable->is_listed ? globals_ : symbols_).lower_bound(variable->address)->second;
    return Reference{name.identifier,
                     (operand.is_memory() ? operand.memory.displacement : operand.value) - name.address};
}

} // namespace podlift::lifter
