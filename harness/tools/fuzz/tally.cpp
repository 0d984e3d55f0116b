#include "harness/tools/fuzz/tally.hpp"

namespace podlift::harness {

void Tally::add(const Tally& other) {
    cases += other.cases;
    returned += other.returned;
    exhausted += other.exhausted;
    astray += other.astray;
    unjudged += other.unjudged;
    searched += other.searched;
    direct += other.direct;
    varied += other.varied;
    after_recorded += other.after_recorded;
    for (const auto& [ending, count] : other.endings) endings[ending] += count;
    expectations.resize(std::max(expectations.size(), other.expectations.size()));
    for (std::size_t i = 0; i < other.expectations.size(); ++i) expectations[i] += other.expectations[i];
    add_discoveries(other);
}

void Tally::add_discoveries(const Tally& other) {
    overruled += other.overruled;
    reached.insert(other.reached.begin(), other.reached.end());
    undefined_causes.insert(other.undefined_causes.begin(), other.undefined_causes.end());
    control_words.insert(other.control_words.begin(), other.control_words.end());
    is_cut_short |= other.is_cut_short;
    has_stored_among_code |= other.has_stored_among_code;
    corrections += other.corrections;
    lessons.merge(other.lessons);
    if (other.failure && (!failure || other.failure->index < failure->index)) failure = other.failure;
}

} // namespace podlift::harness
