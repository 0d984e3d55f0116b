#pragma once

#include <array>
#include <string_view>

#include "support/types.hpp"

namespace podlift::harness::cycles {

// Why cycles were lost.
enum class Stall : u8 {
    decode,
    address_interlock,
    bank_conflict,
    lockstep,
    misaligned,
    mispredicted,
    operand,
    store_lead,
    x87_busy,
    multiplier_busy,
    exposed_fxch,
    unit_switch,
    unfinished,
};

// Why an instruction ran in U with V empty.
enum class Alone : u8 {
    never_pairs,
    displacement_and_immediate,
    branch,
    x87,
    mmx_transfer,
    next_never_pairs,
    next_displacement_and_immediate,
    next_u_only,
    next_prefixed,
    next_x87,
    next_not_decoded,
    contention,
    mmx_unit,
};

// Why an instruction has no cost in the profile.
enum class Untimed : u8 { not_on_processor, no_published_timing };

struct Wording {
    std::string_view key; // in JSON
    std::string_view text;
};

// Each in the order of its enumeration.
inline constexpr auto stall_wordings = std::to_array<Wording>({
    {"decode", "decoding"},
    {"address_interlock", "address interlock"},
    {"bank_conflict", "cache bank conflict"},
    {"lockstep", "waits for U to write memory"},
    {"misaligned", "misaligned access"},
    {"mispredicted", "misprediction"},
    {"operand", "waits for an operand"},
    {"store_lead", "a store needs its value early"},
    {"x87_busy", "x87 busy"},
    {"multiplier_busy", "multiplier busy"},
    {"exposed_fxch", "no x87 instruction follows"},
    {"unit_switch", "switch between x87 and MMX"},
    {"unfinished", "still running at the end"},
});

inline constexpr auto alone_wordings = std::to_array<Wording>({
    {"never_pairs", "never pairs"},
    {"displacement_and_immediate", "has a displacement and an immediate"},
    {"branch", "a branch pairs only in V"},
    {"x87", "pairs only with fxch"},
    {"mmx_transfer", "pairs only with MMX"},
    {"next_never_pairs", "the next never pairs"},
    {"next_displacement_and_immediate", "the next has a displacement and an immediate"},
    {"next_u_only", "the next pairs only in U"},
    {"next_prefixed", "the next has a prefix"},
    {"next_x87", "the next is x87"},
    {"next_not_decoded", "the next is not decoded yet"},
    {"contention", "the next uses a register that this writes"},
    {"mmx_unit", "the next needs the same MMX unit"},
});

inline constexpr auto untimed_wordings = std::to_array<Wording>({
    {"not_on_processor", "this processor does not have it"},
    {"no_published_timing", "the sources give no timing"},
});

static_assert(stall_wordings.size() == static_cast<std::size_t>(Stall::unfinished) + 1);
static_assert(alone_wordings.size() == static_cast<std::size_t>(Alone::mmx_unit) + 1);

} // namespace podlift::harness::cycles
