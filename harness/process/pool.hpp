#pragma once

#include <algorithm>
#include <atomic>
#include <iterator>
#include <optional>

#include "harness/process/packing.hpp"
#include "harness/process/worker.hpp"

// Functions that run in worker processes and give their parent a value.
namespace podlift::harness {

// A worker has ended without an answer: it crashed, or was killed.
class WorkerDied : public Error {
public:
    WorkerDied(const WorkerExit& exit, unsigned number) : Error("{}", exit.problem()), number(number) {}

    unsigned number;
};

// Runs `job` in `count` workers, each with its number, and gives what they return. It throws what one has thrown as
// an Error, or WorkerDied.
template <class Job>
auto in_workers(unsigned count, const Job& job, const std::function<void()>& tick = {}) {
    using Answer = std::invoke_result_t<Job, unsigned>;
    std::vector<Answer> answers;
    for (const WorkerExit& exit : run_workers(count, [&](unsigned number) { return pack(job(number)); }, tick)) {
        if (exit.kind == WorkerExit::Kind::died) throw WorkerDied(exit, answers.size());
        if (exit.kind == WorkerExit::Kind::failed) throw Error("{}", exit.text);
        answers.push_back(unpack<Answer>(exit.text));
    }
    return answers;
}

template <class Job>
std::invoke_result_t<Job> in_worker(const Job& job) {
    // The type is spelt out, since an element of a vector of bool only refers to the vector.
    auto answers = in_workers(1, [&](unsigned) { return job(); });
    return *std::make_move_iterator(answers.begin());
}

// The lowest number that any worker has offered. Keep it in a Shared.
struct Lowest {
    void offer(u64 number) {
        for (u64 known = value; number < known && !value.compare_exchange_weak(known, number);) {
        }
    }

    std::atomic<u64> value = ~u64{0};
};

// Shares out the numbers below a count among workers, in order. Make it before them.
class Turns {
public:
    // Workers that take larger batches wait less for one another.
    explicit Turns(u64 count, u64 batch = 1) : count_(count), batch_(batch) { end_at(count); }

    // Never more workers than turns.
    unsigned workers(unsigned jobs) const { return static_cast<unsigned>(std::clamp<u64>(count_, 1, jobs)); }

    // A worker calls this for its next turn, if there is one.
    std::optional<u64> take() {
        if (own_next_ == own_end_) {
            if (board_->is_stopping) return std::nullopt;
            own_next_ = board_->next.fetch_add(batch_);
            own_end_ = own_next_ + batch_;
        }
        return own_next_ < board_->end.value ? std::optional(own_next_++) : std::nullopt;
    }

    // No turn from this one on will begin. Earlier ones still run, so the first that fails is always found.
    void end_at(u64 turn) { board_->end.offer(turn); }
    // No further batch will begin.
    void stop() { board_->is_stopping = true; }

    bool is_stopping() const { return board_->is_stopping; }
    u64 begun() const { return std::min<u64>(board_->next, count_); }

private:
    struct Board {
        alignas(64) std::atomic<u64> next;
        alignas(64) Lowest end;
        std::atomic<bool> is_stopping;
    };

    Shared<Board> board_;
    u64 count_, batch_;
    u64 own_next_ = 0, own_end_ = 0; // each worker has its own copy of these
};

} // namespace podlift::harness
