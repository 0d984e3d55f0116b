#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "lifter/emit/variables.hpp"
#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// A routine that the user has named.
struct NamedEntry {
    std::string name;
    Address address = 0;
    std::optional<Script> signature;
};

// Letters, digits and single underscores: safe in C++, a comment or a file name, whatever `text` holds.
std::string to_identifier(std::string_view text);

// A C++ string literal with these bytes.
std::string to_literal(std::string_view bytes);

// The words that no C++ identifier may be, with spaces between them.
std::string cpp_keywords_and_macros();

// Whether C++ or the generated code already gives the word a meaning.
bool is_reserved_word(const std::string& word);

// The identifiers of a port. They are distinct, and hide nothing that generated code uses.
class Names {
public:
    Names(const Image& image, const Program& program, const std::vector<NamedEntry>& routines,
          const std::map<std::string, Address>& globals);

    struct Name {
        std::string original;
        std::string identifier;
        Address address = 0;
    };

    // Every name of every function. The first for an address is the one that code uses.
    const std::multimap<Address, Name>& functions() const { return functions_; }
    const std::multimap<Address, Name>& globals() const { return globals_; }

    const std::string& function(Address entry) const { return functions_.lower_bound(entry)->second.identifier; }
    // These are the file's own symbols for the variables that the code uses, besides the manifest's globals.
    const std::multimap<Address, Name>& symbols() const { return symbols_; }

    struct Reference {
        std::string identifier;
        u32 offset = 0;
    };
    // The variable that an immediate, or the displacement of a memory operand, is in.
    std::optional<Reference> reference(const Operation& instruction, const Operand& operand) const;

    // For a function that is written in parts, this names the part with this way in.
    const std::string& part(Address entry, Address way_in) const { return parts_.at({entry, way_in}); }

    // The name of the template behind a routine that has two x87 models.
    static std::string body_of(const std::string& identifier);

private:
    std::string take(const std::string& wanted);
    void add(std::multimap<Address, Name>& names, const std::string& original, Address address);

    void add_symbols(const Program& program);

    Variables variables_;
    std::set<std::string> taken_;
    std::multimap<Address, Name> functions_;
    std::multimap<Address, Name> globals_, symbols_;
    std::map<std::pair<Address, Address>, std::string> parts_;
};

} // namespace podlift::lifter
