#pragma once

// The x87 as lifted code sees it: two models with the same methods. docs/x87.md describes them.

#include "x87/fast.hpp"
#include "x87/reference.hpp"
