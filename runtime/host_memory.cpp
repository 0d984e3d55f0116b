#include "runtime/host_memory.hpp"

#ifdef _WIN32
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>
#else
#include <sys/mman.h>
#endif

namespace podlift::host_memory {

static_assert(sizeof(void*) == 8, "a port needs a 64-bit host, since it reserves 4 GiB for the guest");

#ifdef _WIN32

// Windows charges committed pages against the paging file whether they are touched or not.
void* reserve(std::size_t size) { return VirtualAlloc(nullptr, size, MEM_RESERVE, PAGE_NOACCESS); }

void release(void* start, std::size_t) { VirtualFree(start, 0, MEM_RELEASE); }

bool commit(void* start, std::size_t size) {
    return size == 0 || VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

bool forbid(void*, std::size_t) { return true; }

#else

void* reserve(std::size_t size) {
#ifdef MAP_NORESERVE
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
#else
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#endif
    void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return start == MAP_FAILED ? nullptr : start;
}

void release(void* start, std::size_t size) { munmap(start, size); }

bool commit(void*, std::size_t) { return true; }

bool forbid(void* start, std::size_t size) { return mprotect(start, size, PROT_NONE) == 0; }

#endif

} // namespace podlift::host_memory
