#pragma once

#include "harness/tools/record/first_call.hpp"

// Follows the first call on Unicorn, and finds the calls of listed routines within it. Both functions run guest code
// in a worker.
namespace podlift::harness {

// So many instructions are over a minute of a game's time, and no single call is that long.
inline constexpr u64 budget_of_a_recording = u64{1} << 30;

// The calls of one routine, numbered from 0 in their order.
struct CallsOfRoutine {
    u64 count = 0;
    std::set<u64> novel; // In these an instruction ran for the first time.
};

struct CallSurvey {
    std::map<Address, CallsOfRoutine> calls;
    lifter::CodeHints lessons;
    std::optional<std::string> bad_end; // It says how the first call ended, unless it returned.
};

CallSurvey survey_calls(const Subject& subject, const FirstCall& first);

// Gives the chosen calls of each routine as cases that need no snapshot. It leaves out those that do not return when
// they run by themselves.
std::map<Address, std::vector<Case>> cut_out_calls(const Subject& subject, const FirstCall& first,
                                                   const std::map<Address, std::set<u64>>& chosen);

} // namespace podlift::harness
