#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "harness/process/signals.hpp"
#include "harness/process/worker.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

// Memory, signals, time, and the way out.
constexpr int allowed_calls[] = {SCMP_SYS(mmap),          SCMP_SYS(munmap),         SCMP_SYS(mremap),
                                 SCMP_SYS(mprotect),      SCMP_SYS(madvise),        SCMP_SYS(brk),
                                 SCMP_SYS(rt_sigreturn),  SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigaction),
                                 SCMP_SYS(sigaltstack),   SCMP_SYS(setitimer),      SCMP_SYS(arch_prctl),
                                 SCMP_SYS(clock_gettime), SCMP_SYS(getpid),         SCMP_SYS(gettid),
                                 SCMP_SYS(futex),         SCMP_SYS(exit),           SCMP_SYS(exit_group)};

// A guest's call has been claimed by now. The host's libraries are told that theirs was refused.
bool refuse_call(int signal, const siginfo_t&, [[maybe_unused]] ucontext_t& context) {
    if (signal != SIGSYS) return false;
#ifdef __x86_64__
    context.uc_mcontext.gregs[REG_RAX] = -EPERM;
#endif
    return true;
}

void check(int result) {
    if (result < 0) throw Error("this host cannot confine a process with seccomp: {}", std::strerror(-result));
}

} // namespace

void confine_worker() {
    static bool is_confined = false;
    if (is_confined) return;
    claim_signals(Claimant::confinement, refuse_call);
    const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_TRAP), seccomp_release);
    check(filter ? 0 : -ENOSYS);
    check(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_TRAP));
    for (const int call : allowed_calls) check(seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, 0));
    // abort() and raise() signal the process itself.
    const scmp_arg_cmp to_self{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(getpid())};
    check(seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, &to_self));
    closefrom(0);
    check(seccomp_load(filter.get()));
    is_confined = true;
}

} // namespace podlift::harness
