<!doctype html>
<meta charset="utf-8">
<title><?php bloginfo('name'); ?></title>
<?php while (have_posts()) : the_post(); ?>
    <article>
        <h2><a href="<?php the_permalink(); ?>"><?php the_title(); ?></a></h2>
        <?php the_content(); ?>
    </article>
<?php endwhile; ?>
