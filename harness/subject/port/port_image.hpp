#pragma once

#include "harness/cases/case.hpp"
#include "harness/engines/port/own_image.hpp"
#include "harness/subject/port/build.hpp"
#include "lifter/image/image.hpp"

// The image that a user's port ships in image.cpp, which need not be the binary's.
namespace podlift::harness {

struct PortImage {
    std::optional<std::string> failure; // why it cannot be read; it then has nothing else
    u16 control_word = 0;
    std::vector<Patch> own_bytes; // what makes the port's bytes of the binary's
    u64 differing = 0;            // the bytes whose values or rights differ
    Address first_differing = 0;
};

// If image.cpp is not what `lift` writes with one of the likely control words, this compiles it.
PortImage read_port_image(const lifter::Sources& sources, const std::string& port, const UsersFolder& folder,
                          const lifter::Image& binary, const std::set<u16>& likely_control_words);

} // namespace podlift::harness
