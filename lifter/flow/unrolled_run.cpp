#include "lifter/flow/unrolled_run.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 max_period = 256, max_strides_in_period = 4;
constexpr std::size_t max_run_instructions = 65'536;

// What the repetitions of an instruction have in common. Their operands differ.
struct Shape {
    u16 mnemonic;
    u8 opcode;
    u8 length;
    bool runs_on;

    bool operator==(const Shape&) const = default;
};

class RunFinder {
public:
    explicit RunFinder(const Image& image) : image_(image) {}

    // The run of which `period` bytes at `first` are one repetition.
    std::optional<UnrolledRun> grow(Address first, u32 period) {
        std::vector<Shape> pattern;
        for (Address at = first; at != first + period; at += pattern.back().length) {
            const auto shape = shape_at(at);
            if (!shape || at + shape->length > first + period) return std::nullopt;
            pattern.push_back(*shape);
        }
        UnrolledRun run{.period = period, .runs_on = std::ranges::all_of(pattern, &Shape::runs_on)};
        Address begin = first, end = first;
        for (std::size_t n = 0; n < max_run_instructions && shape_at(end) == pattern[n % pattern.size()]; ++n) {
            run.starts.insert(end);
            end += pattern[n % pattern.size()].length;
        }
        for (std::size_t n = 0; n < max_run_instructions; ++n) {
            const Shape& before = pattern[pattern.size() - 1 - n % pattern.size()];
            if (shape_at(begin - before.length) != before) break;
            begin -= before.length;
            run.starts.insert(begin);
        }
        if (run.runs_on && image_.in_code_section(end)) run.starts.insert(end);
        run.repetitions = (end - begin) / period;
        return run.repetitions >= 2 ? std::optional(std::move(run)) : std::nullopt;
    }

private:
    std::optional<Shape> shape_at(Address address) {
        const auto [known, is_new] = shapes_.try_emplace(address);
        if (!is_new || !image_.in_code_section(address)) return known->second;
        const auto bytes = image_.bytes_at(address);
        const auto instruction = decode(bytes, address);
        if (!instruction || !instruction->is_supported() || instruction->flow() == Flow::stop) return std::nullopt;
        // Zeros decode, but they are data.
        if (bytes[0] == 0 && bytes[1] == 0) return std::nullopt;
        const bool runs_on = instruction->flow() != Flow::jump && instruction->flow() != Flow::ret;
        known->second = Shape{instruction->mnemonic, instruction->encoding.opcode, instruction->length, runs_on};
        return known->second;
    }

    const Image& image_;
    std::map<Address, std::optional<Shape>> shapes_;
};

} // namespace

std::optional<UnrolledRun> find_run(const Image& image, Address anchor, u32 stride) {
    RunFinder finder(image);
    std::optional<UnrolledRun> best;
    const auto length_of = [](const UnrolledRun& run) { return *run.starts.rbegin() - *run.starts.begin(); };
    for (u32 strides = 1; strides <= std::max(max_period / stride, max_strides_in_period); ++strides) {
        const u32 period = strides * stride;
        // The same run would be found again.
        if (best && length_of(*best) >= 2 * period && period % best->period == 0) continue;
        for (const Address first : {anchor, anchor - period}) {
            auto run = finder.grow(first, period);
            if (run && (!best || length_of(*run) > length_of(*best))) best = std::move(run);
        }
    }
    return best;
}

std::set<Address> straight_line(const Image& image, Address first, Address limit) {
    std::set<Address> starts;
    for (Address at = first; at < limit && image.in_code_section(at);) {
        const auto instruction = decode(image.bytes_at(at), at);
        if (!instruction || !instruction->is_supported() || instruction->flow() == Flow::stop) break;
        starts.insert(at);
        if (instruction->flow() != Flow::next && instruction->flow() != Flow::branch) break;
        at = instruction->next();
    }
    return starts;
}

} // namespace podlift::lifter
