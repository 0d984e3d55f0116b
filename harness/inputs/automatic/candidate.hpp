#pragma once

#include <unordered_map>

#include "harness/cases/random.hpp"
#include "harness/inputs/automatic/corpus.hpp"

namespace podlift::harness::automatic {

// A run that is yet to be made: the inputs that are settled, and a seed for all the others.
struct Candidate {
    struct Choice {
        u32 value = 0;
        Kind kind = Kind::value;
        bool is_open = false; // it is to be drawn, even if it has a value of its own
    };

    Frame frame;
    u64 seed = 0;
    bool may_alias = false;                      // not while roles are learned, since it mixes them up
    std::unordered_map<Address, Choice> choices; // by location

    static Candidate fresh(Random& random, u64 base);
    // Makes a candidate with the values of the inputs that the sample used.
    static Candidate like(Random& random, const Sample& sample);

    void set(const Input& input, u32 value) { choices[input.location] = {value, input.kind}; }
    void reopen(const Input& input);
};

// The ways to vary a sample.

// Tries to bring the comparison's two sides together, or just past each other.
void solve(Random& random, const Sample& sample, const Comparison& comparison, Candidate& candidate);

// Changes a few inputs at random.
void disturb(Random& random, const Sample& sample, Candidate& candidate);

// Draws anew all that decided no branch, so that other data takes the same path.
void refill(const Sample& sample, Candidate& candidate);

} // namespace podlift::harness::automatic
