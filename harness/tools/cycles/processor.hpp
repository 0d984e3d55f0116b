#pragma once

#include <string_view>

#include "support/error.hpp"

namespace podlift::harness::cycles {

enum class Processor {
    p54c, // any Pentium without MMX
    p55c, // the Pentium MMX
};

constexpr std::string_view name_of(Processor processor) { return processor == Processor::p54c ? "p54c" : "p55c"; }

constexpr std::string_view title_of(Processor processor) {
    return processor == Processor::p54c ? "Pentium (P54C)" : "Pentium MMX (P55C)";
}

inline Processor parse_processor(std::string_view name) {
    for (const Processor processor : {Processor::p54c, Processor::p55c}) {
        if (name == name_of(processor)) return processor;
    }
    throw Error("unknown processor '{}': choose p54c or p55c", name);
}

} // namespace podlift::harness::cycles
