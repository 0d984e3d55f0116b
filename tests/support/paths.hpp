#pragma once

#include <filesystem>

namespace podlift::testing {

std::filesystem::path source_dir();
std::filesystem::path build_dir();

// A new folder that is removed with the object.
class ScratchDir {
public:
    ScratchDir();
    ~ScratchDir();
    ScratchDir(const ScratchDir&) = delete;
    ScratchDir& operator=(const ScratchDir&) = delete;

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

// Real binaries from Debian's packages, which scripts/packages installs.
inline const std::filesystem::path zlib_dll = "/usr/i686-w64-mingw32/lib/zlib1.dll";
std::filesystem::path libgcc_dll_for(const std::string& threads); // "win32" or "posix"
inline const std::filesystem::path libgcc_dll = libgcc_dll_for("win32");
inline const std::filesystem::path t32_exe = "/usr/lib/python3/dist-packages/distlib/t32.exe";
inline const std::filesystem::path libm_so = "/lib32/libm.so.6";

} // namespace podlift::testing
