#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

#include "support/error.hpp"
#include "support/types.hpp"

namespace podlift::testing {

// In the current folder.
inline std::filesystem::path file_with(std::string_view contents, const char* name) {
    std::filesystem::remove(name); // truncating it would wait for the disk
    std::ofstream(name, std::ios::binary) << contents;
    return name;
}

// Hands the bytes to `read` as a file, and says whether it took them.
// An Error is the right answer to bad input; anything else is a finding.
template <class Read>
bool accepts(const u8* bytes, std::size_t size, const Read& read) {
    try {
        read(file_with({reinterpret_cast<const char*>(bytes), size}, "input"));
        return true;
    } catch (const Error&) {
        return false;
    }
}

} // namespace podlift::testing
