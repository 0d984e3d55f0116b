#include "harness/tools/shrink/shrink.hpp"

#include <algorithm>
#include <cstring>

#include "harness/cases/layout.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/trace/case_footprint.hpp"

namespace podlift::harness {
namespace {

constexpr u32 largest_count = 0x10000;

// A register, or up to four bytes of a patch.
struct Word {
    std::span<u8> bytes;

    u32 get() const {
        u32 value = 0;
        std::memcpy(&value, bytes.data(), bytes.size());
        return value;
    }
    void set(u32 value) const { std::memcpy(bytes.data(), &value, bytes.size()); }
};

std::vector<Word> nonzero_words(Case& start) {
    std::vector<Word> words;
    for (std::size_t call = 0; call < start.call_count(); ++call) {
        Cpu& cpu = start.cpu_of(call);
        for (const GeneralRegister& reg : general_registers) {
            if (reg.member != &Cpu::esp) words.push_back({{reinterpret_cast<u8*>(&(cpu.*reg.member)), 4}});
        }
        for (Patch& patch : start.patches_of(call)) {
            for (std::span<u8> rest = patch.bytes; !rest.empty(); rest = rest.subspan(words.back().bytes.size())) {
                const Address address = patch.address + patch.bytes.size() - rest.size();
                words.push_back({rest.first(std::min<std::size_t>(rest.size(), 4 - address % 4))});
            }
        }
    }
    std::erase_if(words, [](const Word& word) { return word.get() == 0; });
    return words;
}

Case without_call(Case start, std::size_t call) {
    std::vector<NextCall>& calls = start.next_calls;
    if (call == calls.size()) {
        calls.pop_back();
        return start;
    }
    // The next call takes its place, and keeps its stores.
    std::vector<Patch>& patches = start.patches_of(call);
    patches.insert(patches.end(), calls[call].patches.begin(), calls[call].patches.end());
    const Address entry = start.cpu.eip;
    start.cpu_of(call) = calls[call].cpu;
    start.cpu.eip = entry;
    calls.erase(calls.begin() + static_cast<long>(call));
    return start;
}

class Shrinker {
public:
    Shrinker(const Environment& environment, Case& failing, const ShrinkJudge& judge, const ShrinkLimits& limits)
        : environment_(environment), case_(failing), judge_(judge), limits_(limits) {}

    Shrinkage run() {
        if (!case_.setup) case_.setup = std::make_shared<const Layer>();
        const ShrinkTrial first = judge_(case_, limits_.budget);
        const CaseSize before = size_ = size_of(case_, first.steps);
        for (CaseSize last; first.fails_alike && last != size_ && has_budget();) {
            last = size_;
            drop_calls();
            keep_footprint();
            lower_counts();
            keep_footprint();
            zero(nonzero_words(case_));
            if (last == size_) zero_bytes();
        }
        if (size_ != before) trim_patches();
        return {before, size_};
    }

private:
    bool has_budget() const { return trials_ < limits_.trials && steps_ < limits_.steps; }

    bool is_better(Case& smaller) {
        if (!has_budget()) return false;
        const ShrinkTrial trial = judge_(smaller, size_.steps);
        ++trials_;
        steps_ += trial.steps;
        if (!trial.fails_alike || trial.steps > size_.steps) return false;
        const CaseSize size = size_of(smaller, trial.steps);
        if (size >= size_) return false;
        size_ = size;
        return true;
    }

    bool try_case(Case smaller) {
        if (!is_better(smaller)) return false;
        case_ = std::move(smaller);
        return true;
    }

    bool try_value(std::span<const Word> words, u32 value) {
        std::vector<u32> old;
        for (const Word& word : words) {
            old.push_back(word.get());
            word.set(value);
        }
        if (is_better(case_)) return true;
        for (std::size_t i = 0; i < words.size(); ++i) words[i].set(old[i]);
        return false;
    }

    void drop_calls() {
        for (std::size_t step = case_.next_calls.size(); step > 0; step /= 2) {
            for (std::size_t end = case_.call_count(); end >= step && has_budget(); end -= step) {
                if (step > case_.next_calls.size()) break;
                Case smaller = case_;
                for (std::size_t call = end; call-- > end - step;) smaller = without_call(std::move(smaller), call);
                try_case(std::move(smaller));
            }
        }
    }

    // Keeps only the bytes that are read, among zeros. Junk stays where the difference shows only against it.
    void keep_footprint() {
        if (!has_budget()) return;
        if (!unicorn_) unicorn_ = make_unicorn_engine(environment_);
        CaseFootprint footprint = footprint_of(environment_, *unicorn_, case_, limits_.budget);
        for (const Watch& watch : case_.watches) {
            const ByteRange watched = pages_around(watch.address, watch.size).range();
            for (Address page = watched.begin; page != watched.end; page += page_size) footprint.pages.insert(page);
        }
        for (const bool keeps_junk : {false, true}) {
            Case smaller = case_;
            Layer setup{case_.setup->regions};
            for (std::vector<Region>* regions : {&setup.regions, &smaller.memory.regions}) {
                if (keeps_junk) break;
                for (Region& region : *regions) region.junk = 0;
                std::erase_if(*regions, [&](const Region& region) {
                    const auto page = footprint.pages.lower_bound(region.address);
                    return page == footprint.pages.end() || *page - region.address >= region.size;
                });
            }
            if (setup != *case_.setup) smaller.setup = std::make_shared<const Layer>(std::move(setup));
            smaller.memory.patches = footprint.reads;
            if (try_case(std::move(smaller))) return;
        }
    }

    // Zeros at the ends of patches say nothing where the memory is zero anyway.
    void trim_patches() {
        Case trimmed = case_;
        for (Patch& patch : trimmed.memory.patches) {
            if (!environment_.image.bytes_at(patch.address).empty()) continue;
            while (!patch.bytes.empty() && patch.bytes.back() == 0) patch.bytes.pop_back();
            const auto first = std::ranges::find_if(patch.bytes, [](u8 byte) { return byte != 0; });
            patch.address += first - patch.bytes.begin();
            patch.bytes.erase(patch.bytes.begin(), first);
        }
        std::erase_if(trimmed.memory.patches, [](const Patch& patch) { return patch.bytes.empty(); });
        const ShrinkTrial trial = judge_(trimmed, size_.steps);
        if (trial.fails_alike && trial.steps == size_.steps) case_ = std::move(trimmed);
    }

    // Counts are read early, and lowering them makes every later trial cheaper.
    void lower_counts() {
        const u64 last_trial = trials_ + limits_.trials / 8;
        for (const Word& word : nonzero_words(case_)) {
            if (word.get() >= largest_count || word.get() == 1 || trials_ > last_trial) continue;
            if (try_value({&word, 1}, 1)) continue;
            for (u32 step = word.get() / 2; step > 0; step /= 2) {
                while (word.get() > step && try_value({&word, 1}, word.get() - step)) {
                }
            }
        }
    }

    void zero(std::span<const Word> words) {
        if (words.empty() || !has_budget() || try_value(words, 0) || words.size() == 1) return;
        zero(words.subspan(words.size() / 2));
        zero(words.first(words.size() / 2));
    }

    void zero_bytes() {
        for (const Word& word : nonzero_words(case_)) {
            for (std::size_t i = word.bytes.size(); i-- > 0;) {
                const Word byte{word.bytes.subspan(i, 1)};
                if (byte.get() != 0) try_value({&byte, 1}, 0);
            }
        }
    }

    const Environment& environment_;
    Case& case_;
    const ShrinkJudge& judge_;
    ShrinkLimits limits_;
    std::unique_ptr<Engine> unicorn_;
    CaseSize size_;
    u64 trials_ = 0, steps_ = 0;
};

} // namespace

CaseSize size_of(Case& start, u64 steps) {
    CaseSize size{start.call_count(), steps};
    const auto count = [&](std::span<const u8> bytes) {
        size.nonzero_bytes += bytes.size() - std::ranges::count(bytes, 0);
    };
    for (const Word& word : nonzero_words(start)) count(word.bytes);
    for (const Patch& patch : start.setup->patches) count(patch.bytes);
    for (const Layer* layer : {start.setup.get(), &std::as_const(start.memory)}) {
        for (const Region& region : layer->regions) size.nonzero_bytes += region.junk == 0 ? 0 : region.size;
    }
    return size;
}

Shrinkage shrink(const Environment& environment, Case& failing, const ShrinkJudge& judge, const ShrinkLimits& limits) {
    return Shrinker(environment, failing, judge, limits).run();
}

} // namespace podlift::harness
