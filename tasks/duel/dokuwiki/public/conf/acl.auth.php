# <?php exit()?>
*                @ALL     1
*                @user    8
user:*           @ALL     0
user:%USER%:*    %USER%   16
