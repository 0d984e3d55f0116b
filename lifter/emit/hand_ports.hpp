#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lifter/emit/function_text.hpp"

// How the user's hand ports become part of a port. The port refers to their files, and holds no copy of them.
namespace podlift::lifter {

// What the manifest says takes the place of a routine, or is an import's body.
struct HandPortFile {
    std::string name;
    std::filesystem::path file;
    u16 pops = 0;
};

// By the entry of the routine or the import.
using HandPortFiles = std::map<Address, HandPortFile>;

enum class HandLanguage { c, cpp, rust, shared_library };

// Throws Error for an extension that is none of these.
HandLanguage language_of(const std::filesystem::path& file);

// What the user's file calls the function for this routine or import.
std::string hand_port_symbol(const std::string& name);

// Nothing unless this entry has a hand port. `port` is the port's name.
std::optional<HandPortCall> hand_port_call(const HandPortFiles& files, Address entry, const std::string& port);

// Adds hand_ports.cmake and hand_ports/, if a function of the program has a hand port. `folder` is where the port will
// be written. Throws Error for a file that is missing or cannot ship.
void add_hand_ports(std::map<std::string, std::string>& sources, const HandPortFiles& files, const Program& program,
                    const std::filesystem::path& folder, const std::string& port);

// A folder remembers that it was lifted without its routines' hand ports.
void note_hand_ports_left_out(std::map<std::string, std::string>& sources);
bool leaves_out_hand_ports(const std::filesystem::path& folder);

// A hand port that a folder builds.
struct ShippedHandPort {
    Address entry = 0;
    std::string linked_symbol;    // what the routine calls
    std::string compiled_symbol;  // what compiling the source gives
    std::filesystem::path source; // relative to the folder
};

// Throws Error if the folder's list is damaged.
std::vector<ShippedHandPort> shipped_hand_ports(const std::filesystem::path& folder);

} // namespace podlift::lifter
