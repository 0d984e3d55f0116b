#pragma once

#include <string>

// Values on their way from a worker to its parent. wire.cpp lists the types that can travel.
namespace podlift::harness {

template <class Value>
std::string to_wire(const Value& value);

template <class Value>
Value from_wire(const std::string& text);

} // namespace podlift::harness
