#pragma once

#include "lifter/image/builder.hpp"

namespace podlift::lifter {

// It lies in an unused part of the block that fs points to. Its first dword is the stack's limit, and is zero.
inline constexpr Address watcom_thread_data = 0xfd800400;

// Watcom's stack check finds the stack's limit through a pointer that only the program's start-up code sets.
// Where the image has that check, this points it at `watcom_thread_data`, so that the check runs and passes.
void bind_watcom_thread(ImageBuilder& builder);

} // namespace podlift::lifter
