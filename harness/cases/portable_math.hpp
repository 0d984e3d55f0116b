#pragma once

#include "x87/state.hpp"

// Functions that give the same bits on every host, which the C library's do not. They work in the x87's soft float.
namespace podlift::harness::portable {

x87::Float80 widen(double x);

double sin(double x);
double cos(double x);
double tan(double x);
double asin(double x);
double acos(double x);
double atan2(double y, double x);
double exp(double x);
double log(double x);
double log(double x, double base);
double pow(double x, double y);

} // namespace podlift::harness::portable
