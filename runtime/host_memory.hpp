#pragma once

#include <cstddef>

// All that a port asks of the host's operating system to get memory.
namespace podlift::host_memory {

// Address space that takes no memory yet. Null if the host refuses.
void* reserve(std::size_t size);
void release(void* start, std::size_t size);

// Makes reserved bytes usable; new ones are zero. Only Windows needs this, and may refuse.
[[nodiscard]] bool commit(void* start, std::size_t size);

// Makes whole pages that were reserved, and never committed, fault on any access.
[[nodiscard]] bool forbid(void* start, std::size_t size);

} // namespace podlift::host_memory
