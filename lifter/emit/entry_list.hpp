#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lifter/emit/names.hpp"
#include "lifter/manifest/signature.hpp"

// What the writers of a port's C++, C and Rust interfaces share.
namespace podlift::lifter {

// Hands out distinct identifiers. One that is taken gets an underscore, or else a number.
class Scope {
public:
    // `reserved` has spaces between its words.
    explicit Scope(std::string_view reserved = {});

    void reserve(const std::string& identifier) { taken_.insert(identifier); }
    std::string take(const std::string& wanted);

private:
    std::set<std::string> taken_;
};

// A routine or a global, with the name that it has in each language.
struct ExportedName {
    Address address = 0;
    std::string cpp, c, rust;
};

struct ExportedRoutine {
    ExportedName name;
    std::string c_address;              // the macro that gives its address
    std::optional<Signature> signature; // with names that all three languages take
    std::string cpp_results;            // the struct that it returns, if it has several results
};

struct EntryList {
    std::string port;
    std::vector<ExportedRoutine> routines;
    std::vector<ExportedName> globals;
};

// Gives the parameters names that C, C++ and Rust all take, in a port of this name.
Signature with_safe_names(Signature signature, const std::string& port);

// `c_header` is the part of port.h that every port has, whose names no routine may take.
EntryList list_entries(const Manifest& manifest, const Names& names, const std::string& port,
                       const std::string& c_header);

// A file of runtime/interface/, with each @key@ replaced. Throws Error if it cannot be read.
std::string fill_template(const std::string& name, const std::map<std::string, std::string>& values);

} // namespace podlift::lifter
