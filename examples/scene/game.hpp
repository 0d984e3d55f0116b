#pragma once

#include <string>

#include "port.hpp"

namespace scene {

using podlift::Address;
using podlift::i32;
using podlift::u16;
using podlift::u32;
using podlift::u8;

// The game's registers and memory.
class Game : public podlift::Process {
public:
    // Only a port that was lifted with --external-image reads the binary.
    explicit Game(const std::string& binary = {}) : Process(port::program, port::image, binary) {}
};

} // namespace scene
