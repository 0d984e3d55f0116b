#include "harness/fuzz/tally.hpp"

namespace podlift::harness {

void Tally::add(const Tally& other) {
    cases += other.cases;
    returned += other.returned;
    exhausted += other.exhausted;
    overruled += other.overruled;
    for (const auto& [ending, count] : other.endings) endings[ending] += count;
    reached.insert(other.reached.begin(), other.reached.end());
    undefined_reads.insert(other.undefined_reads.begin(), other.undefined_reads.end());
    expectations.resize(std::max(expectations.size(), other.expectations.size()));
    for (std::size_t i = 0; i < other.expectations.size(); ++i) expectations[i] += other.expectations[i];
    corrections += other.corrections;
    lessons.merge(other.lessons);
    if (other.failure && (!failure || other.failure->index < failure->index)) failure = other.failure;
}

} // namespace podlift::harness
