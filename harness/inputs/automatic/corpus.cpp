#include "harness/inputs/automatic/corpus.hpp"

#include "harness/process/packing.hpp"

namespace podlift::harness::automatic {
namespace {

template <class Packer, class Whole>
void each_member(Packer& packer, Whole& corpus) {
    packer(corpus.roles.known, corpus.roles.x87_inputs, corpus.replays, corpus.areas, corpus.step_limit,
           corpus.takes_input, corpus.runs);
    for (auto& sample : packer.sized(corpus.samples))
        packer(sample.frame, sample.trace.end, sample.trace.steps, sample.trace.inputs, sample.trace.comparisons);
}

} // namespace

std::string to_bytes(const Corpus& corpus) {
    Packer packer;
    each_member(packer, corpus);
    return std::move(packer.bytes);
}

Corpus corpus_from(const std::string& bytes) {
    Corpus corpus;
    Unpacker unpacker{bytes};
    each_member(unpacker, corpus);
    return corpus;
}

} // namespace podlift::harness::automatic
