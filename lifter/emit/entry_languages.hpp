#pragma once

#include <string>

#include "lifter/emit/entry_list.hpp"
#include "lifter/emit/port_sources.hpp"

// The writers of a port's interfaces. Rust's calls C's, and C's calls C++'s.
namespace podlift::lifter {

void add_cpp_interface(Sources& sources, const EntryList& list);
void add_c_interface(Sources& sources, const EntryList& list);
void add_rust_interface(Sources& sources, const EntryList& list);

// The part of port.h that does not depend on the routines, with `generated` in the place of the rest.
std::string c_header_text(const std::string& port, const std::string& generated = {});

} // namespace podlift::lifter
