#pragma once

// The x87 as lifted code sees it: several models with the same methods. docs/x87.md describes them.

#include "x87/fast.hpp"
#include "x87/reference.hpp"
#include "x87/ring.hpp"

#ifdef PODLIFT_HOST_X87
#include "x87/host.hpp"
#endif
