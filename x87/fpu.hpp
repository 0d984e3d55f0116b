#pragma once

// The x87 as lifted code sees it: two models with the same methods. docs/x87.md describes them.

#ifdef __FAST_MATH__
#error "podlift's x87 is exact only with IEEE arithmetic: build without -ffast-math"
#endif

#include "x87/fast.hpp"
#include "x87/reference.hpp"
