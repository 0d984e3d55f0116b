#include "harness/tools/explain/samples.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/engines/state_text.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"

namespace podlift::harness {
namespace {

constexpr std::size_t most_claims = 1'000'000;

// A place of the processor before an instruction.
struct Spot {
    Address address = 0;
    std::string place;

    auto operator<=>(const Spot&) const = default;
};

struct Claim {
    const Spot* spot = nullptr;
    u64 pass = 0;
    x87::Float80 value;
    const char* file = nullptr;
    u32 line = 0;
};

// Reads "eax", "dl" or "st0".
class PlaceReader {
public:
    explicit PlaceReader(const std::string& name) : location_(lifter::parse_location(name)) {
        if (location_ && location_->on_stack) location_.reset();
        if (name.size() == 3 && name.starts_with("st") && name[2] >= '0' && name[2] < '8') slot_ = name[2] - '0';
    }

    bool is_known() const { return location_ || slot_; }

    x87::Float80 read(const Paused& engine) const {
        if (slot_) return engine.cpu().fpu.st(*slot_);
        return {location_ ? location_->extract(engine.general_register(location_->number)) : 0};
    }

    // A claim about al may give a whole dword.
    x87::Float80 cut(x87::Float80 value) const {
        return location_ ? x87::Float80{value.significand & location_->extract(~0U)} : value;
    }

    std::string text(x87::Float80 value) const {
        return slot_ ? float_text(value) : fmt::format("{:#x}", value.significand);
    }

private:
    std::optional<lifter::Location> location_;
    std::optional<unsigned> slot_;
};

// The claims of the port in one call, and the original's values at the same spots.
class Ledger final : public Observer {
public:
    void add(const podlift_checkpoint& checkpoint) {
        if (claims.size() == most_claims) return;
        const Spot spot{checkpoint.address, checkpoint.place};
        auto& [known, record] = *records_.try_emplace(spot, Record{PlaceReader(spot.place)}).first;
        record.last_pass = checkpoint.pass != 0 ? checkpoint.pass : record.last_pass + 1;
        claims.push_back({&known, record.last_pass,
                          record.reader.cut({checkpoint.value.significand, checkpoint.value.sign_exponent}),
                          checkpoint.file, checkpoint.line});
    }

    // Nothing if the claim holds.
    std::optional<Difference> refute(const Claim& claim) const {
        const Record& record = records_.at(*claim.spot);
        Difference difference{claim.spot->place, "", record.reader.text(claim.value)};
        if (!record.reader.is_known()) {
            difference.oracle = "no such register";
        } else if (claim.pass > record.values.size()) {
            difference.oracle = fmt::format("it comes there {} times", record.values.size());
        } else if (record.values[claim.pass - 1] != claim.value) {
            difference.oracle = record.reader.text(record.values[claim.pass - 1]);
        }
        return difference.oracle.empty() ? std::nullopt : std::optional(difference);
    }

    std::vector<Claim> claims;

private:
    struct Record {
        PlaceReader reader;
        u64 last_pass = 0;
        std::vector<x87::Float80> values;
    };

    bool before(Address address, const Paused& engine) override {
        for (auto each = records_.lower_bound({address}); each != records_.end() && each->first.address == address;
             ++each)
            each->second.values.push_back(each->second.reader.read(engine));
        return true;
    }

    std::map<Spot, Record> records_;
};

void fill(Ledger& ledger, LiftedEngine& port, Engine& oracle, const Sample& sample) {
    for (std::size_t call = 0; call < sample.last_call(); ++call) {
        port.run_call(sample.start, call, sample.budget);
        oracle.run_call(sample.start, call, sample.budget);
    }
    port.on_checkpoint = [&](const podlift_checkpoint& checkpoint) { ledger.add(checkpoint); };
    port.run_call(sample.start, sample.last_call(), sample.budget);
    port.on_checkpoint = nullptr;
    if (!ledger.claims.empty()) oracle.run_call(sample.start, sample.last_call(), sample.budget, &ledger);
}

// A worker that is confined can read no file, so the text is added later.
SourceLine line_of(const Claim& claim) { return {claim.file, static_cast<int>(claim.line)}; }

} // namespace

void check_checkpoints(LiftedEngine& engine, SampleRunner& runner, const std::vector<Sample>& samples,
                       HandPortEvidence& evidence) {
    const auto oracle = make_unicorn_engine(runner.environment);
    Ledger ledger;
    fill(ledger, engine, *oracle, samples.front());
    const auto wrong =
        std::ranges::find_if(ledger.claims, [&](const Claim& each) { return ledger.refute(each).has_value(); });
    evidence.sound_checkpoints = wrong - ledger.claims.begin();
    if (wrong == ledger.claims.end()) return;

    FailedCheckpoint failed{line_of(*wrong), wrong->spot->address, wrong->pass, *ledger.refute(*wrong)};
    if (wrong != ledger.claims.begin()) failed.last_sound = line_of(wrong[-1]);
    for (const Sample& sample : samples) {
        if (sample.fails) continue;
        Ledger other;
        fill(other, engine, *oracle, sample);
        failed.passing_cases += std::ranges::any_of(
            other.claims, [&](const Claim& each) { return *each.spot == *wrong->spot && other.refute(each); });
    }
    evidence.checkpoint = std::move(failed);
}

} // namespace podlift::harness
