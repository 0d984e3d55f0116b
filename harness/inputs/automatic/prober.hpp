#pragma once

#include "harness/inputs/automatic/candidate.hpp"
#include "harness/inputs/automatic/draw.hpp"
#include "harness/inputs/automatic/ground.hpp"
#include "harness/inputs/automatic/tracer.hpp"

namespace podlift::harness::automatic {

// Makes trial runs on Unicorn, and draws each input when the routine first reads it.
class Prober {
public:
    // The arguments must outlive it.
    Prober(const Environment& environment, Ground& ground, const Roles& roles);

    Sample run(const Candidate& candidate, u64 step_limit);

    // Makes a candidate for the same run without the cause of its bad end, if that is known.
    std::optional<Candidate> repair(Random& random, const Sample& failed);

private:
    bool supply(Input& input);
    u32 draw(const Input& input, const Role& role);
    Address draw_pointer(Random& random, const Input& input, const Role& role);
    Address draw_end(Random& random, const Role& role) const;

    Ground& ground_;
    const Roles& roles_;
    std::unique_ptr<Engine> engine_;
    Tracer tracer_;

    // These members belong to the current run.
    const Candidate* candidate_ = nullptr;
    Frame frame_;
    Style style_ = Style::mixed;
    bool are_buffers_alike_ = false;
    std::vector<std::pair<RoleKey, Address>> pointers_;
    std::map<RoleKey, std::size_t> pointers_of_role_;
};

} // namespace podlift::harness::automatic
