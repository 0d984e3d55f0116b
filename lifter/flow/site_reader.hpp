#pragma once

#include "lifter/flow/program.hpp"

// What can be told of an instruction without knowing the code round it.
namespace podlift::lifter {

// Whether it is one of the well-known imports that do not come back, such as abort.
bool never_returns(const Import& import);

// The imported variable without a value whose copy in the image the instruction reads or writes at a fixed address.
const Import* unset_variable_used_by(const Image& image, const Operation& instruction);

// The address of the import that stands for an `in`, `out`, `ins` or `outs` in an image with I/O privilege.
Address port_import(const Image& image, const Operation& access);

// Decodes the instruction at `address`, and fills in what can be told from it alone.
Site read_site(const Image& image, Address address);

// The same for an instruction that is written there at run time.
Site site_of(const Image& image, Address address, std::optional<Operation> decoded);

// Whether the file has only zeros here. They are never lifted: they are room for code that is made at run time.
bool is_blank(const Image& image, Address address);

} // namespace podlift::lifter
