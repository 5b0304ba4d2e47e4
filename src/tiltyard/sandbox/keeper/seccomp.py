"""The system calls that a host may make.

Everything else fails with ENOSYS, which programs take as an old kernel and work around. Left out on purpose: making or
entering namespaces, mounting, keyrings, BPF, io_uring, userfaultfd, perf, modules, and `clone3`, whose flags a filter
cannot read.
"""

from typing import Any

_FILES = """
access chdir chmod chown chroot close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2 fadvise64
fallocate fchdir fchmod fchmodat fchmodat2 fchown fchownat fcntl fdatasync fgetxattr flistxattr flock fremovexattr
fsetxattr fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64 getxattr inotify_add_watch inotify_init
inotify_init1 inotify_rm_watch ioctl lchown lgetxattr link linkat listxattr llistxattr lremovexattr lseek lsetxattr
lstat mkdir mkdirat mknod mknodat newfstatat open openat openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev
pwritev2 read readahead readlink readlinkat readv removexattr rename renameat renameat2 rmdir sendfile setxattr splice
stat statfs statx symlink symlinkat sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat utimes
write writev
"""
_MEMORY = """
brk get_mempolicy madvise membarrier memfd_create mincore mlock mlock2 mlockall mmap mprotect mremap msync munlock
munlockall munmap pkey_alloc pkey_free pkey_mprotect
"""
_PROCESSES = """
arch_prctl capget capset execve execveat exit exit_group fork get_robust_list getcpu getegid geteuid getgid getgroups
getpgid getpgrp getpid getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid gettid getuid
ioprio_get landlock_add_rule landlock_create_ruleset landlock_restrict_self personality pidfd_open prctl prlimit64
process_vm_readv process_vm_writev ptrace rseq sched_get_priority_max sched_get_priority_min sched_getaffinity
sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setparam
sched_setscheduler sched_yield seccomp set_robust_list set_tid_address setfsgid setfsuid setgid setgroups setpgid
setpriority setregid setresgid setresuid setreuid setrlimit setsid setuid sysinfo times uname vfork wait4 waitid
"""
_SIGNALS_AND_TIME = """
alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday kill nanosleep pause pidfd_send_signal
restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait
rt_tgsigqueueinfo setitimer sigaltstack signalfd signalfd4 tgkill time timer_create timer_delete timer_getoverrun
timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime tkill
"""
_WAITING_AND_IPC = """
epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 futex futex_waitv msgctl
msgget msgrcv msgsnd poll ppoll pselect6 select semctl semget semop semtimedop shmat shmctl shmdt shmget
"""
_SOCKETS = """
accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg recvmsg sendmmsg sendmsg sendto
setsockopt shutdown socketpair
"""
_NAMESPACE_FLAGS = 0x7E020000
# Other families can bypass a network namespace: vsock reaches a virtual machine's hypervisor.
# Linux's own numbers, since this module must import on any system.
_FAMILIES = {"AF_UNIX": 1, "AF_INET": 2, "AF_INET6": 10, "AF_NETLINK": 16}
_ENOSYS = 38


def _allow(names: str, **first_argument: object) -> dict[str, Any]:
    conditions = [{"index": 0, **first_argument}] if first_argument else []
    return {"names": names.split(), "action": "SCMP_ACT_ALLOW", "args": conditions}


PROFILE: dict[str, Any] = {
    "defaultAction": "SCMP_ACT_ERRNO",
    "defaultErrnoRet": _ENOSYS,
    "syscalls": [
        _allow(_FILES + _MEMORY + _PROCESSES + _SIGNALS_AND_TIME + _WAITING_AND_IPC + _SOCKETS),
        _allow("clone", op="SCMP_CMP_MASKED_EQ", value=_NAMESPACE_FLAGS, valueTwo=0),
        *(_allow("socket", op="SCMP_CMP_EQ", value=family) for family in _FAMILIES.values()),
    ],
}
