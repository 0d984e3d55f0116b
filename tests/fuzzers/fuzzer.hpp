#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "lifter/support/error.hpp"
#include "lifter/support/types.hpp"

namespace podlift::testing {

// Hands the bytes to `read` as a file. An Error is the right answer to bad input; anything else is a finding.
template <class Read>
int offer_as_file(const u8* bytes, std::size_t size, const Read& read) {
    static const int file = memfd_create("input", 0);
    if (ftruncate(file, 0) != 0 || pwrite(file, bytes, size, 0) != static_cast<ssize_t>(size)) std::abort();
    try {
        read(std::filesystem::path("/proc/self/fd") / std::to_string(file));
    } catch (const Error&) {
        return 0;
    }
    return 0;
}

} // namespace podlift::testing
