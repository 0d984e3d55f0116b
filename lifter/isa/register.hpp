#pragma once

#include <compare>
#include <string>

#include "support/types.hpp"

namespace podlift::lifter {

// A register, or a named part of one. The default is no register.
struct Register {
    enum class File : u8 { none, general, segment, x87, mmx, flags, other };

    File file = File::none;
    u8 number = 0; // within its file; ah has the number of eax
    u8 offset = 0; // in bytes, so 1 for ah
    u8 bits = 0;

    // The byte registers are encoded as al, cl, dl, bl, ah, ch, dh, bh.
    static constexpr Register encoded(File file, u8 bits, unsigned code) {
        const bool is_high = bits == 8 && code >= 4;
        return {file, static_cast<u8>(is_high ? code - 4 : code), is_high, bits};
    }

    constexpr bool is_general() const { return file == File::general; }
    constexpr bool is_segment() const { return file == File::segment; }
    constexpr bool is_x87() const { return file == File::x87; }
    constexpr bool is_mmx() const { return file == File::mmx; }
    constexpr Register whole() const { return is_general() ? Register{file, number, 0, 32} : *this; }
    std::string name() const;

    constexpr explicit operator bool() const { return file != File::none; }
    auto operator<=>(const Register&) const = default;
};

namespace reg {

constexpr Register general(u8 bits, unsigned code) { return Register::encoded(Register::File::general, bits, code); }
constexpr Register segment(unsigned code) { return Register::encoded(Register::File::segment, 16, code); }

inline constexpr Register none;
inline constexpr Register eax = general(32, 0), ecx = general(32, 1), edx = general(32, 2), ebx = general(32, 3);
inline constexpr Register esp = general(32, 4), ebp = general(32, 5), esi = general(32, 6), edi = general(32, 7);
inline constexpr Register ax = general(16, 0), cx = general(16, 1), dx = general(16, 2), bx = general(16, 3);
inline constexpr Register sp = general(16, 4), bp = general(16, 5), si = general(16, 6), di = general(16, 7);
inline constexpr Register al = general(8, 0), cl = general(8, 1), ah = general(8, 4);
inline constexpr Register es = segment(0), cs = segment(1), ss = segment(2);
inline constexpr Register ds = segment(3), fs = segment(4), gs = segment(5);

} // namespace reg
} // namespace podlift::lifter
