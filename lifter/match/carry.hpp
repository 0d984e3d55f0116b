#pragma once

#include <memory>

#include "lifter/match/matcher.hpp"

namespace podlift::lifter::match {

struct CarriedRoutine {
    const RoutineEntry* entry = nullptr;
    std::optional<Address> old_address; // empty if the old build lacks it too
    Finding finding;
    std::optional<std::string> lacks; // it is placed, but its cases need something that is not
    bool is_needed = false;           // other entries' cases call it, stub it or expect to reach it
};

// A manifest's entries and globals, found in another build.
struct Carried {
    std::unique_ptr<Matcher> matcher;
    std::vector<CarriedRoutine> routines; // in the manifest's order
    std::map<std::string, Placement> globals;
    std::vector<std::string> warnings;

    const CarriedRoutine& routine(const RoutineEntry& entry) const;
    // A number outside the old image is no address, and stays.
    Placement place(Address address) const;
};

// The arguments must outlive the result.
Carried carry(const Manifest& manifest, const Image& before, const Image& after);

// The manifest's text for the new build, to be saved as `destination`.
std::string rewrite_manifest(const Manifest& manifest, const Carried& carried,
                             const std::filesystem::path& destination);

} // namespace podlift::lifter::match
