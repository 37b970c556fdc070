use v5.36;
use IPC::SysV qw(IPC_PRIVATE);
use IPC::Msg;
use Test::More tests => 2;
use threads;

is threads->create(sub { 6 * 7 })->join, 42, 'thread';

my $queue = IPC::Msg->new(IPC_PRIVATE, 0600) or die $!;
if (!fork) {
    $queue->snd(1, 'hello');
    exit;
}
$queue->rcv(my $message, 16);
wait;
is $message, 'hello', 'message queue';
