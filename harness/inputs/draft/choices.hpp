#pragma once

#include <algorithm>
#include <vector>

#include "harness/cases/random.hpp"

namespace podlift::harness {

// The numbers that an entry's Lua draws for one case. Any such list gives a case that the Lua allows.
struct ChoiceList {
    std::vector<u64> forced; // These take the place of the first draws.
    std::vector<u64> made;
};

class Choices {
public:
    explicit Choices(u64 seed, ChoiceList* list = nullptr) : random_(seed), list_(list) {
        if (list_ != nullptr) list_->made.clear();
    }

    void reseed(u64 seed) { random_ = Random(seed); }

    u64 next() { return noted(random_.next(), ~u64{0}); }
    u64 up_to(u64 highest) { return noted(random_.up_to(highest), highest); }
    double fraction() { return Random::fraction_of(next()); }

private:
    u64 noted(u64 drawn, u64 highest) {
        if (list_ == nullptr) return drawn;
        const std::size_t position = list_->made.size();
        return list_->made.emplace_back(position < list_->forced.size() ? std::min(list_->forced[position], highest)
                                                                        : drawn);
    }

    Random random_;
    ChoiceList* list_;
};

} // namespace podlift::harness
