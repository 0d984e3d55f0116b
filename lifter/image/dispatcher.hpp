#pragma once

#include <span>

#include "lifter/image/image.hpp"

// podlift's own x86 code for what Windows does between a divide error and the handlers. Its source is dispatcher.asm.
namespace podlift::lifter::dispatcher {

// Manifests and learned files list the handlers under `handler_call`, so that address must never change.
inline constexpr Address entry = 0xfd210000, handler_call = entry + 0x100, resumption = entry + 0x200;

inline bool contains(Address address) { return address >= entry && address <= resumption; }

} // namespace podlift::lifter::dispatcher

namespace podlift::lifter {

inline bool has_dispatcher(const Image& image) { return !image.bytes_at(dispatcher::entry).empty(); }

// NASM's output, which the build embeds.
std::span<const u8> assembled_dispatcher();

} // namespace podlift::lifter
